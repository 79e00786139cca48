package sound

deny contains "it still runs" if input.plan.format_version

# Only the policy that calls this lacks its built-in.
digest(text) := crypto.md5(text)

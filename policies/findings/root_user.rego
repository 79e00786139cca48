# No one should work as the account's root user.
package driftwire.root_user

import rego.v1

severity := "critical" if endswith(input.finding.actor.arn, ":root")

"""States that real OpenTofu encrypted, and a driftwire.toml that goes through the module."""

import json

import edits
from deployment import Deployment
from stack import Stack, client, driftwire

BUCKET, PASSPHRASE = "encrypted-state", "a-passphrase-that-stays-secret"
CONFIG = """
[[ignore]]
tag = "Scanned"
reason = "The scanner's stamp"

[[severity]]
tag = "Role"
level = "high"
"""


def encrypted(module, folder, provider, settings):
    stack = Stack(module, folder, state=(BUCKET, f"{folder.name}/terraform.tfstate"), tool="tofu")
    (folder / "encryption.tf").write_text(
        f"""terraform {{
          encryption {{
            key_provider "{provider}" "main" {{
              {settings}
            }}
            method "aes_gcm" "main" {{ keys = key_provider.{provider}.main }}
            state {{ method = method.aes_gcm.main }}
          }}
        }}"""
    )
    stack.apply()
    stored = client("s3").get_object(Bucket=BUCKET, Key=f"{folder.name}/terraform.tfstate")
    assert "encrypted_data" in json.load(stored["Body"])
    return stack


def test_the_function_opens_both_kinds_and_follows_its_configuration(trail, tmp_path):
    client("s3").create_bucket(Bucket=BUCKET)
    key = client("kms").create_key()["KeyMetadata"]["Arn"]
    secret = client("secretsmanager").create_secret(Name="state", SecretString=PASSPHRASE)["ARN"]
    kms = f'kms_key_id = "{key}"\nkey_spec = "AES_256"\nregion = "us-east-1"'
    network = encrypted("demo/network", tmp_path / "network", "aws_kms", kms)
    app = encrypted("demo/app", tmp_path / "app", "pbkdf2", f'passphrase = "{PASSPHRASE}"')

    ec2, resources = client("ec2", trail.url), network.resources() | app.resources()
    edits.opened(ec2, resources["aws_security_group.app"])
    edits.tag("Role", "hotfix")(ec2, resources["aws_instance.app"])
    edits.tag("Scanned", "today")(ec2, resources["aws_instance.app"])
    records = trail.take()

    variables = {"state_passphrase_arn": secret, "decrypt_key_arns": [key], "config": CONFIG}
    with Deployment(tmp_path, state_bucket=BUCKET, **variables) as deployment:
        deployment.deliver(records)
        alerts = sorted((it["attribute"], it["severity"]) for it in deployment.alerts())
        assert alerts == [("ingress", "critical"), ("tags.Role", "high")]
        (ignored,) = (it for it in deployment.findings().values() if it["status"] == "ignored")
        assert ignored["ignored_because"] == "The scanner's stamp"
        kept = [deployment.log_lines(), deployment.rows(), deployment.configuration]
        assert PASSPHRASE not in json.dumps(kept)

    (tmp_path / "events.json").write_text(json.dumps(records[0]))
    output = driftwire(
        "replay", "--state", f"s3://{BUCKET}/network/", tmp_path / "events.json", status=2
    )
    assert "aws_security_group.app" in output

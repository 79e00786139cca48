"""The organisation: a hub account with the deployment, and a member with a forwarder."""

import json
from concurrent.futures import ThreadPoolExecutor

from deployment import Deployment
from stack import Stack, client
from trail import ACCOUNT

from .estate import Estate

MEMBER = "222222222222"
HUB_BUS = f"arn:aws:events:us-east-1:{ACCOUNT}:event-bus/driftwire"
HUB_ROLE = f"arn:aws:iam::{ACCOUNT}:role/driftwire-us-east-1"
SECRET, PASSPHRASE = "planted-5ecret", "a-passphrase-that-stays-secret"
ROUTES = {
    "by-severity": {"min_severity": "critical"},
    "by-account": {"accounts": [MEMBER]},
    "by-state": {"states": ["*/edge/*"]},
    "by-tag": {"tags": {"Team": "payments-*"}},
}
# Unless a test says otherwise, an edit by hand is by this role, so an opened port stays open.
AUTO_UNDO = {
    "dry_run": False,
    "exempt_actors": ["arn:aws:sts::*:assumed-role/AWSReservedSSO_Admin_*"],
    "exempt_tags": {"Public": "y*"},
    "per_hour": 100,
}
CONFIG = """
[[ignore]]
tag = "Scanned"
reason = "The scanner's stamp"

[[severity]]
tag = "Role"
level = "high"
"""


class World:
    def __init__(self, folder, trail, sinks):
        self.folder = folder
        self.hub = hub = Estate(trail, ACCOUNT, "us-east-1", "hub-state", "prod/")
        self.member = member = Estate(trail, MEMBER, "eu-west-1", "member-state", "", "locks")
        for estate in hub, member:
            estate.make_backend()
        self.state_role = self.make_state_role()
        self.keys = {
            use: client("kms").create_key()["KeyMetadata"]["Arn"]
            for use in ("queues", "table", "opentofu")
        }

        # An apply mostly waits, so they run side by side. Their records are dated an hour ago,
        # so that they come before the records that tests backdate.
        with ThreadPoolExecutor(5) as pool, trail.ago(hours=1):
            jobs = [
                pool.submit(Deployment, folder, trail, **self.variables(sinks)),
                pool.submit(self.apply_forwarder),
                pool.submit(
                    lambda: hub.apply("secrets", "secrets", folder, secret=SECRET).resources()
                ),
                pool.submit(self.apply_encrypted),
                pool.submit(self.apply_networks),
            ]
            self.deployment, forwarder, self.secrets, self.encrypted, self.waiting = (
                job.result() for job in jobs
            )
        outputs = self.deployment.outputs
        assert (outputs["hub_bus_arn"], outputs["role_arn"]) == (HUB_BUS, HUB_ROLE)
        roles = forwarder.outputs()
        self.read_role, self.undo_role = roles["read_role_arn"], roles["undo_role_arn"]

        self.applied = trail.take()
        self.deployment.tick()
        self.deployment.deliver(self.applied)
        self.deployment.tick()
        self.first_alerts = self.deployment.alerts()

    def variables(self, sinks):
        hub, member = self.hub, self.member
        passphrase = client("secretsmanager").create_secret(Name="state", SecretString=PASSPHRASE)
        return {
            "state_bucket": hub.bucket,
            "state_prefixes": [hub.prefix],
            "state_notifications": "manage",
            "state_buckets": {
                member.bucket: {"role": self.state_role, "lock_table": member.lock_table_arn}
            },
            "state_passphrase_arn": passphrase["ARN"],
            "decrypt_key_arns": [hub.key_arn, self.keys["opentofu"]],
            "kms_key_arns": {use: self.keys[use] for use in ("queues", "table")},
            "watched_accounts": {member.account: [member.region]},
            "sinks": sinks.settings,
            "slack_webhook_secret_arn": sinks.older_slack,
            "terraform_principals": ["arn:aws:iam::*:role/deploy"],
            "config": CONFIG,
            "live_reads": True,
            "auto_undo": AUTO_UNDO,
        }

    def make_state_role(self):
        """The role that a bucket's owner gives the hub."""

        def policy(*statements):
            allowed = [{"Effect": "Allow", **statement} for statement in statements]
            return json.dumps({"Version": "2012-10-17", "Statement": allowed})

        member, name = self.member, "read-states"
        iam, bucket = member.client("iam"), f"arn:aws:s3:::{member.bucket}"
        trust = policy({"Action": "sts:AssumeRole", "Principal": {"AWS": HUB_ROLE}})
        role = iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)["Role"]
        grants = policy(
            {"Action": "s3:ListBucket", "Resource": bucket},
            {"Action": "s3:GetObject", "Resource": f"{bucket}/*"},
            {"Action": "dynamodb:Scan", "Resource": member.lock_table_arn},
            {"Action": "kms:Decrypt", "Resource": member.key_arn},
        )
        iam.put_role_policy(RoleName=name, PolicyName=name, PolicyDocument=grants)
        return role["Arn"]

    def apply_forwarder(self):
        stack = Stack(
            "infra",
            self.folder / "forwarder",
            submodule="modules/forwarder",
            variables={
                "hub_bus_arn": HUB_BUS,
                "regions": [self.member.region],
                "allow_live_reads": True,
                "allow_auto_undo": True,
            },
            environment=self.member.environment(),
        )
        stack.apply()
        return stack

    def apply_networks(self):
        self.hub.apply_network(self.folder)
        self.member.apply_network(self.folder, log_groups=["audit"])
        return self.hub.apply("network", "waiting", self.folder, name="waiting")

    def apply_encrypted(self):
        """Has OpenTofu encrypt one state with KMS and one with a passphrase."""
        kms = f'kms_key_id = "{self.keys["opentofu"]}"\nkey_spec = "AES_256"\nregion = "us-east-1"'
        providers = {"network": ("aws_kms", kms), "app": ("pbkdf2", f'passphrase = "{PASSPHRASE}"')}
        resources = {}
        for name, (provider, settings) in providers.items():
            state = self.hub.bucket, self.hub.key(f"encrypted/{name}")
            stack = Stack(f"demo/{name}", self.folder / name, state=state, tool="tofu")
            (stack.folder / "encryption.tf").write_text(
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
            resources |= stack.resources()
        return resources

    def declare(self, estate, state, **tags):
        """A new security group, alone in a new state that a tick has indexed."""
        group = estate.group(**tags)
        estate.write_state(state, group)
        self.deployment.tick()
        return group

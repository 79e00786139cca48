"""An account in one region, with its bucket of states."""

import json
import uuid
from dataclasses import dataclass, field

import pytest
from botocore.exceptions import ClientError
from stack import Stack, client, credentials
from trail import Trail
from trail.history import PAGE


@dataclass
class Estate:
    trail: Trail
    account: str
    region: str
    bucket: str
    prefix: str
    lock_table: str | None = None
    # The states that write_state has made.
    written: set = field(default_factory=set)

    def client(self, service):
        """Returns a client for test setup. Its calls are not recorded in the trail."""
        return client(service, account=self.account, region=self.region)

    def by_hand(self, service):
        return client(service, self.trail.url, account=self.account, region=self.region)

    @property
    def ec2(self):
        return self.by_hand("ec2")

    @property
    def lock_table_arn(self):
        return f"arn:aws:dynamodb:{self.region}:{self.account}:table/{self.lock_table}"

    def make_backend(self):
        """A bucket under SSE-KMS, and the lock table if there is to be one."""
        s3, self.key_arn = self.client("s3"), self.client("kms").create_key()["KeyMetadata"]["Arn"]
        elsewhere = {"CreateBucketConfiguration": {"LocationConstraint": self.region}}
        s3.create_bucket(Bucket=self.bucket, **({} if self.region == "us-east-1" else elsewhere))
        default = {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": self.key_arn}
        s3.put_bucket_encryption(
            Bucket=self.bucket,
            ServerSideEncryptionConfiguration={
                "Rules": [{"ApplyServerSideEncryptionByDefault": default}]
            },
        )
        if self.lock_table:
            self.client("dynamodb").create_table(
                TableName=self.lock_table,
                KeySchema=[{"AttributeName": "LockID", "KeyType": "HASH"}],
                AttributeDefinitions=[{"AttributeName": "LockID", "AttributeType": "S"}],
                BillingMode="PAY_PER_REQUEST",
            )

    def environment(self):
        keys = credentials(self.account, self.trail.url)
        return {name.upper(): it for name, it in keys.items()} | {"AWS_REGION": self.region}

    def key(self, name):
        return f"{self.prefix}{name}.tfstate"

    def location(self, name):
        return f"s3://{self.bucket}/{self.key(name)}"

    def read(self, name):
        return json.load(
            self.client("s3").get_object(Bucket=self.bucket, Key=self.key(name))["Body"]
        )

    def apply(self, module, state, folder, **variables):
        """Applies one of stacks/ with real Terraform."""
        backend = {"encrypt": True, "kms_key_id": self.key_arn}
        if self.lock_table:
            backend |= {"use_lockfile": False, "dynamodb_table": self.lock_table}
        stack = Stack(
            f"tests/e2e/organisation/stacks/{module}",
            folder / f"{self.account}-{state}",
            trail=self.trail,
            state=(self.bucket, self.key(state)),
            backend=backend,
            variables=variables,
            environment=self.environment(),
        )
        stack.apply()
        return stack

    def apply_network(self, folder, **variables):
        self.network = self.apply("network", "network", folder, **variables)
        self.model = self.read("network")

    def declared(self, kind):
        """The attributes of the network's one resource of a type."""
        (resource,) = (it for it in self.model["resources"] if it["type"] == kind)
        return resource["instances"][0]["attributes"]

    def ingress(self, group):
        """The ports that are really open."""
        (live,) = self.client("ec2").describe_security_groups(GroupIds=[group["id"]])[
            "SecurityGroups"
        ]
        return [rule["FromPort"] for rule in live["IpPermissions"]]

    def group(self, **tags):
        """A new security group, which no state holds yet."""
        name = f"group_{uuid.uuid4().hex}"
        made = self.client("ec2").create_security_group(GroupName=name, Description=name)
        return {"id": made["GroupId"], "name": name, "tags": tags}

    def fill_a_page_of_history(self, group):
        """Makes calls that change nothing, so that all earlier ones are on a later page."""
        for _ in range(PAGE):
            with pytest.raises(ClientError, match="DryRunOperation"):
                self.ec2.create_tags(
                    Resources=[group["id"]], Tags=[{"Key": "x", "Value": "x"}], DryRun=True
                )

    def write_state(self, name, *groups, serial=1):
        """Writes a state that holds these groups. A real apply would take ten seconds."""
        (model,) = (it for it in self.model["resources"] if it["type"] == "aws_security_group")
        model_id = model["instances"][0]["attributes"]["id"]

        def resource(group):
            copy = json.loads(json.dumps(model).replace(model_id, group["id"]))
            copy["instances"][0]["attributes"] |= group | {"tags_all": group["tags"]}
            return copy | {"name": group["name"]}

        state = self.model | {
            "lineage": str(uuid.uuid5(uuid.NAMESPACE_URL, self.location(name))),
            "serial": serial,
            "resources": [resource(group) for group in groups],
        }
        self.client("s3").put_object(Bucket=self.bucket, Key=self.key(name), Body=json.dumps(state))
        self.written.add(name)

    def delete_state(self, name):
        self.client("s3").delete_object(Bucket=self.bucket, Key=self.key(name))
        self.written.remove(name)

"""Lambda functions, with their permissions, aliases, URLs and event source mappings."""

import base64
import hashlib
import io
import json
import zipfile

from case import Suite, added, changed, removed, touched
from hcl import block, ignore, resource

from ._expect import TAGS, changes, deletion, swapped, tagging
from ._scaffold import ACCOUNT, NETWORK, OTHER_KEY, SECRET, SUBNETS, groups, service_role, subnets

FUNCTION, PERMISSION, ALIAS = "aws_lambda_function", "aws_lambda_permission", "aws_lambda_alias"
URL, MAPPING = "aws_lambda_function_url", "aws_lambda_event_source_mapping"


def package(answer):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(zipfile.ZipInfo("app.py"), f"def handle(*_):\n    return {answer}\n")
    return archive.getvalue()


def digest(archive):
    return base64.b64encode(hashlib.sha256(archive).digest()).decode()


CODE, HOTFIX = package(1), package(2)
IMAGE = f"{ACCOUNT}.dkr.ecr.us-east-1.amazonaws.com/app"


def upload(aws):
    aws.s3.create_bucket(Bucket="packages")
    aws.s3.put_object(Bucket="packages", Key="app.zip", Body=CODE)


suite = Suite(
    shared=NETWORK
    + service_role("lambda")
    + service_role("lambda", label="other")
    + resource("aws_sqs_queue", 'name = "jobs"', label="shared"),
    files={"app.zip": CODE},
    setup=upload,
)


# The provider makes functions from local files one at a time, so most come from S3.
def function(*lines, code='s3_bucket = "packages"\ns3_key = "app.zip"'):
    return resource(
        FUNCTION,
        'function_name = "THIS"',
        "role = aws_iam_role.shared.arn",
        code,
        'handler = "app.handle"',
        'runtime = "python3.12"',
        *lines,
    )


def part(type, *lines):
    return resource(type, "function_name = aws_lambda_function.THIS.function_name", *lines)


def configure(aws, it, **settings):
    """Returns what every such call raises: its record hides whether the environment changed."""
    aws.lambda_.update_function_configuration(FunctionName=it.arn(FUNCTION), **settings)
    return [touched(FUNCTION, "environment")]


def configure_by_remaking(aws, it, **settings):
    """For settings that the emulator keeps only on create: remakes the function, off the record."""
    declared = it[FUNCTION]
    with aws.unrecorded():
        aws.lambda_.delete_function(FunctionName=it.name)
        aws.lambda_.create_function(
            FunctionName=it.name,
            Role=declared["role"],
            Handler=declared["handler"],
            Runtime=declared["runtime"],
            Code={"ZipFile": CODE},
            **settings,
        )
    return configure(aws, it, **settings)


ENVIRONMENT = block("environment", f'variables = {{ TOKEN = "{SECRET}" }}')
VPC = block(
    "vpc_config", f"subnet_ids = {SUBNETS}", "security_group_ids = [aws_security_group.a.id]"
)


@suite.case(function())
def settings_omitted(aws, it):
    return configure(aws, it, Timeout=60, MemorySize=1024, Description="by hand") + changes(
        FUNCTION, {"timeout": (3, 60), "memory_size": (128, 1024), "description": (None, "by hand")}
    )


@suite.case(function("timeout = 10", "memory_size = 256", 'description = "declared"', ENVIRONMENT))
def settings_set(aws, it):
    return configure(
        aws,
        it,
        Timeout=60,
        MemorySize=1024,
        Description="by hand",
        Handler="app.debug",
        Runtime="python3.13",
        Role=it.arn("aws_iam_role.other"),
    ) + changes(
        FUNCTION,
        {
            "timeout": (10, 60),
            "memory_size": (256, 1024),
            "description": ("declared", "by hand"),
            "handler": ("app.handle", "app.debug"),
            "runtime": ("python3.12", "python3.13"),
            "role": ("shared", "other"),
        },
    )


@suite.case(function("timeout = 10"))
def settings_saved_unchanged(aws, it):
    return configure(aws, it, Timeout=10, MemorySize=128, Description="", Layers=[])


@suite.case(function("memory_size = 256", ignore("memory_size")))
def memory_ignored(aws, it):
    return [
        *configure(aws, it, MemorySize=1024),
        changed(FUNCTION, "memory_size", was=256, now=1024, ignored=True),
    ]


@suite.case(function(ENVIRONMENT))
def environment_edited(aws, it):
    return configure(aws, it, Environment={"Variables": {"TOKEN": SECRET, "DEBUG": SECRET}})


@suite.case(function())
def blocks_omitted(aws, it):
    return configure_by_remaking(
        aws,
        it,
        TracingConfig={"Mode": "Active"},
        EphemeralStorage={"Size": 4096},
        KMSKeyArn=OTHER_KEY,
    ) + changes(
        FUNCTION,
        {
            "tracing_config.mode": ("PassThrough", "Active"),
            "ephemeral_storage.size": (512, 4096),
            "kms_key_arn": (None, OTHER_KEY),
        },
    )


@suite.case(
    function(block("tracing_config", 'mode = "Active"'), block("ephemeral_storage", "size = 1024"))
)
def blocks_set(aws, it):
    return configure_by_remaking(
        aws, it, TracingConfig={"Mode": "PassThrough"}, EphemeralStorage={"Size": 4096}
    ) + changes(
        FUNCTION,
        {"tracing_config.mode": ("Active", "PassThrough"), "ephemeral_storage.size": (1024, 4096)},
    )


@suite.case(function(), unchecked="the emulator keeps no dead-letter queue")
def dead_letters_omitted(aws, it):
    target = it.arn("aws_sqs_queue.shared")
    return [
        *configure(aws, it, DeadLetterConfig={"TargetArn": target}),
        changed(FUNCTION, "dead_letter_config.target_arn", now=target),
    ]


@suite.case(function(VPC))
def network_changed(aws, it):
    network = {"SubnetIds": subnets(it, "ac"), "SecurityGroupIds": groups(it, "ab")}
    return [
        *configure(aws, it, VpcConfig=network),
        *swapped(FUNCTION, "vpc_config.subnet_ids", *subnets(it, "bc")),
        added(FUNCTION, "vpc_config.security_group_ids", shows=groups(it, "b")),
    ]


@suite.case(function(), knock_on=[f"{FUNCTION}:vpc_config"])
def network_omitted(aws, it):
    network = {"SubnetIds": subnets(it, "a"), "SecurityGroupIds": groups(it, "a")}
    return [
        *configure(aws, it, VpcConfig=network),
        added(FUNCTION, "vpc_config.subnet_ids", shows=subnets(it, "a")),
        added(FUNCTION, "vpc_config.security_group_ids", shows=groups(it, "a")),
    ]


@suite.case(
    function(),
    resource("aws_lambda_layer_version", 'layer_name = "THIS"', 'filename = "app.zip"'),
)
def layer_added(aws, it):
    layer = it.arn("aws_lambda_layer_version")
    return [*configure(aws, it, Layers=[layer]), changed(FUNCTION, "layers", now=layer)]


for name, line in {
    "code-replaced": "",
    "code-replaced-under-source-hash": 'source_code_hash = filebase64sha256("app.zip")',
    "code-replaced-under-code-hash": 'code_sha256 = filebase64sha256("app.zip")',
}.items():

    def replace_code(aws, it):
        aws.lambda_.update_function_code(FunctionName=it.name, ZipFile=HOTFIX)
        return [changed(FUNCTION, "code_sha256", was=digest(CODE), now=digest(HOTFIX))]

    suite.add(name, function(line, code='filename = "app.zip"'), replace_code)


@suite.case(function())
def code_uploaded_unchanged(aws, it):
    aws.lambda_.update_function_code(FunctionName=it.name, ZipFile=CODE)
    return []


@suite.case(
    resource(
        FUNCTION,
        'function_name = "THIS"',
        "role = aws_iam_role.shared.arn",
        'package_type = "Image"',
        f'image_uri = "{IMAGE}:v1"',
    )
)
def image_replaced(aws, it):
    aws.lambda_.update_function_code(FunctionName=it.name, ImageUri=f"{IMAGE}:hotfix")
    return [changed(FUNCTION, "image_uri", was="app:v1", now="app:hotfix")]


@suite.case(function())
def concurrency_omitted(aws, it):
    aws.lambda_.put_function_concurrency(FunctionName=it.name, ReservedConcurrentExecutions=7)
    return [changed(FUNCTION, "reserved_concurrent_executions", now=7)]


@suite.case(function("reserved_concurrent_executions = 25"))
def concurrency_set(aws, it):
    aws.lambda_.put_function_concurrency(FunctionName=it.name, ReservedConcurrentExecutions=7)
    return [changed(FUNCTION, "reserved_concurrent_executions", was=25, now=7)]


@suite.case(function("reserved_concurrent_executions = 25"))
def concurrency_removed(aws, it):
    aws.lambda_.delete_function_concurrency(FunctionName=it.name)
    return [changed(FUNCTION, "reserved_concurrent_executions", was=25)]


@suite.case(function())
def concurrency_set_then_removed(aws, it):
    aws.lambda_.put_function_concurrency(FunctionName=it.name, ReservedConcurrentExecutions=0)
    aws.lambda_.delete_function_concurrency(FunctionName=it.name)
    return []


FROM_EVENTS = part(
    PERMISSION,
    'statement_id = "from-events"',
    'action = "lambda:InvokeFunction"',
    'principal = "events.amazonaws.com"',
)


def permit(aws, it, statement, principal):
    aws.lambda_.add_permission(
        FunctionName=it.name,
        StatementId=statement,
        Action="lambda:InvokeFunction",
        Principal=principal,
    )


def permits(aws, it, statement):
    policy = json.loads(aws.lambda_.get_policy(FunctionName=it.name)["Policy"])
    return any(found["Sid"] == statement for found in policy["Statement"])


@suite.case(function())
def permission_for_anyone(aws, it):
    permit(aws, it, "open", "*")
    return [
        added(FUNCTION, shows=["open"], severity="critical", kept=lambda: permits(aws, it, "open"))
    ]


@suite.case(function(), FROM_EVENTS)
def permission_beside_a_declared_one(aws, it):
    permit(aws, it, "partner", "111122223333")
    return [
        added(
            FUNCTION,
            shows=["111122223333"],
            severity="high",
            kept=lambda: permits(aws, it, "partner"),
        )
    ]


@suite.case(function(), FROM_EVENTS)
def permission_removed(aws, it):
    aws.lambda_.remove_permission(FunctionName=it.name, StatementId="from-events")
    return [removed(PERMISSION, shows=["from-events"])]


@suite.case(function(), FROM_EVENTS)
def permission_made_anew_for_another(aws, it):
    aws.lambda_.remove_permission(FunctionName=it.name, StatementId="from-events")
    permit(aws, it, "from-events", "sns.amazonaws.com")
    return [changed(PERMISSION, was="events.amazonaws.com", now="sns.amazonaws.com")]


@suite.case(function(), FROM_EVENTS)
def permission_made_anew_alike(aws, it):
    aws.lambda_.remove_permission(FunctionName=it.name, StatementId="from-events")
    permit(aws, it, "from-events", "events.amazonaws.com")
    return []


def alias(*lines):
    version = 'function_version = "1"'
    return function("publish = true") + part(ALIAS, 'name = "live"', version, *lines)


@suite.case(alias())
def alias_repointed(aws, it):
    aws.lambda_.update_alias(
        FunctionName=it.name, Name="live", FunctionVersion="$LATEST", Description="by hand"
    )
    return changes(ALIAS, {"function_version": (1, "$LATEST"), "description": (None, "by hand")})


@suite.case(alias(ignore("function_version")))
def alias_version_ignored(aws, it):
    aws.lambda_.update_alias(FunctionName=it.name, Name="live", FunctionVersion="$LATEST")
    return [changed(ALIAS, "function_version", was=1, now="$LATEST", ignored=True)]


deletion(
    suite,
    "alias-deleted",
    alias(),
    ALIAS,
    lambda aws, it: aws.lambda_.delete_alias(FunctionName=it["function_name"], Name="live"),
)

# The emulator misspells the default mode.
PRIVATE_URL = part(URL, 'authorization_type = "AWS_IAM"', 'invoke_mode = "BUFFERED"')


@suite.case(function(), PRIVATE_URL)
def url_opened(aws, it):
    aws.lambda_.update_function_url_config(FunctionName=it.name, AuthType="NONE")
    return [changed(URL, "authorization_type", was="AWS_IAM", now="NONE", severity="critical")]


@suite.case(function())
def url_stray(aws, it):
    aws.lambda_.create_function_url_config(FunctionName=it.name, AuthType="NONE")

    def kept():
        return aws.lambda_.get_function_url_config(FunctionName=it.name)["AuthType"] == "NONE"

    return [changed(FUNCTION, now="NONE", severity="critical", kept=kept)]


deletion(
    suite,
    "url-deleted",
    function() + PRIVATE_URL,
    URL,
    lambda aws, it: aws.lambda_.delete_function_url_config(FunctionName=it["function_name"]),
)


def mapping(*lines):
    return function() + part(MAPPING, "event_source_arn = aws_sqs_queue.shared.arn", *lines)


MAPPING_EDIT = {
    "Enabled": False,
    "BatchSize": 7,
    "MaximumBatchingWindowInSeconds": 45,
    "ScalingConfig": {"MaximumConcurrency": 99},
}


@suite.case(mapping())
def mapping_settings_omitted(aws, it):
    aws.lambda_.update_event_source_mapping(UUID=it.id(MAPPING), **MAPPING_EDIT)
    return changes(
        MAPPING,
        {
            "enabled": (True, False),
            "batch_size": (10, 7),
            "maximum_batching_window_in_seconds": (None, 45),
            "scaling_config.maximum_concurrency": (None, 99),
        },
    )


@suite.case(
    mapping(
        "enabled = true",
        "batch_size = 5",
        "maximum_batching_window_in_seconds = 20",
        block("scaling_config", "maximum_concurrency = 4"),
    )
)
def mapping_settings_set(aws, it):
    aws.lambda_.update_event_source_mapping(UUID=it.id(MAPPING), **MAPPING_EDIT)
    return changes(
        MAPPING,
        {
            "enabled": (True, False),
            "batch_size": (5, 7),
            "maximum_batching_window_in_seconds": (20, 45),
            "scaling_config.maximum_concurrency": (4, 99),
        },
    )


deletion(
    suite,
    "mapping-deleted",
    mapping(),
    MAPPING,
    lambda aws, it: aws.lambda_.delete_event_source_mapping(UUID=it["uuid"]),
)
tagging(
    suite,
    "function-tags",
    function(TAGS),
    FUNCTION,
    lambda aws, it, tags: aws.lambda_.tag_resource(Resource=it["arn"], Tags=tags),
    lambda aws, it, keys: aws.lambda_.untag_resource(Resource=it["arn"], TagKeys=keys),
)
deletion(
    suite,
    "function-deleted",
    function(),
    FUNCTION,
    lambda aws, it: aws.lambda_.delete_function(FunctionName=it["function_name"]),
)

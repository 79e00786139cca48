"""CloudTrail's format for most services: the API's names, with a lower-case first letter."""

import re

HIDDEN = "HIDDEN_DUE_TO_SECURITY_REASONS"
# Members that are masked in a way of their own. Others are hidden if their model says "sensitive".
MASKS = {
    ("lambda", "Environment"): {},
    ("rds", "MasterUserPassword"): "****",
    ("iam", "SecretAccessKey"): None,
    ("secretsmanager", "SecretString"): None,
}
LAMBDA_V2 = re.compile(
    "(Add|Remove)Permission|UpdateFunction(Code|Configuration)|(T|Unt)agResource"
)


def name(call):
    if call.service != "lambda":
        return call.name
    # Lambda's older operations carry the date that their path begins with.
    version = call.request.path.split("/")[1].replace("-", "")
    if version > "2019":
        return call.name
    return call.name + version + ("v2" if LAMBDA_V2.fullmatch(call.name) else "")


def request(call):
    spelled = spell(call.service, call.operation.input_shape, call.parameters)
    if (call.service, call.name) == ("sqs", "CreateQueue") and "attributes" in spelled:
        spelled["attribute"] = spelled.pop("attributes")
    if (call.service, call.name) == ("lambda", "UpdateFunctionConfiguration"):
        # CloudTrail logs an empty environment whether or not the caller sent one.
        spelled["environment"] = {}
    return spelled or None


def response(call, reply):
    return spell(call.service, call.operation.output_shape, call.result(reply)) or None


def lowered(key):
    return key[0].lower() + key[1:]


def spell(service, shape, value):
    if shape is None or value is None or shape.type_name == "blob":
        return None
    if shape.metadata.get("sensitive"):
        return HIDDEN
    match shape.type_name:
        case "structure" if not shape.is_document_type:
            members = {
                lowered(key): MASKS.get((service, key), spell(service, member, value[key]))
                for key, member in shape.members.items()
                if key in value
            }
            return {key: it for key, it in members.items() if it is not None}
        case "list":
            return [spell(service, shape.member, item) for item in value]
        case "map":
            return {key: spell(service, shape.value, item) for key, item in value.items()}
        case "timestamp":
            return f"{value:%b} {value.day}, {value.year} {value.hour % 12 or 12}:{value:%M:%S %p}"
    return value

"""CloudTrail's two formats for EC2 calls.

Older actions keep the names of the SOAP API that they began in. Newer ones are their form as XML,
wrapped in `<Action>Request`.
"""

import re
from xml.etree import ElementTree

from .camel import lowered
from .markup import as_json, retyped

REMOVED = "<sensitiveDataRemoved>"
WRAPPED = re.compile(
    "ModifySecurityGroupRules|ModifyInstance(Metadata|Maintenance|Credit)|ModifyVolume$|FlowLogs"
    "|NatGateway|VpcEndpoint|LaunchTemplate|IamInstanceProfile|TransitGateway|ManagedPrefixList"
    "|EgressOnly|CidrBlock|EbsEncryption|EbsDefault"
)
# The API's list -> CloudTrail's name for it, and for a bare element of it.
LISTS = {
    "BlockDeviceMappings": ("blockDeviceMapping", None),
    "DhcpConfigurations": ("dhcpConfigurationSet", None),
    "Groups": ("groupSet", "groupId"),
    "InstanceIds": ("instancesSet", "instanceId"),
    "NetworkInterfaces": ("networkInterfaceSet", None),
    "PrivateIpAddresses": ("privateIpAddressesSet", "privateIpAddress"),
    "Resources": ("resourcesSet", "resourceId"),
    "SecurityGroupIds": ("groupSet", "groupId"),
    "SecurityGroupRuleIds": ("securityGroupRuleIds", "securityGroupRuleId"),
    "TagSpecifications": ("tagSpecificationSet", None),
    "Tags": ("tagSet", None),
    "UserIdGroupPairs": ("groups", None),
    "Values": ("valueSet", "value"),
}
NO_PEERS = {"groups": {}, "ipRanges": {}, "ipv6Ranges": {}, "prefixListIds": {}}


def name(call):
    return call.name


def request(call):
    if WRAPPED.search(call.name):
        return {f"{call.name}Request": wrapped(nested(call.request.values)) or ""}
    return with_quirks(call.name, classic(call.parameters))


def response(call, reply):
    if WRAPPED.search(call.name):
        return as_json(reply.body)
    return classic_reply(ElementTree.fromstring(reply.body))


def nested(form):
    root = {}
    for path, text in form.items():
        if path not in ("Action", "Version"):
            *parents, leaf = path.split(".")
            node = root
            for step in parents:
                node = node.setdefault(step, {})
            node[leaf] = REMOVED if leaf == "UserData" else retyped(text)
    return root


def wrapped(node):
    if not isinstance(node, dict):
        return node
    if not node or not all(key.isdigit() for key in node):
        return {key: wrapped(value) for key, value in node.items()}
    items = [
        (wrapped(item) if isinstance(item, dict) else {"content": item}) | {"tag": int(number)}
        for number, item in node.items()
    ]
    return items[0] if len(items) == 1 else items


def classic(node):
    if not isinstance(node, dict):
        return node
    spelled = {}
    for key, value in node.items():
        if key == "UserData":
            spelled["userData"] = REMOVED
        elif isinstance(value, list):
            plural, bare = LISTS.get(key, (lowered(key), None))
            items = [{bare: it} if bare and isinstance(it, str) else classic(it) for it in value]
            spelled[plural] = {"items": items}
        else:
            spelled[lowered(key)] = classic(value)
    return spelled


def with_quirks(action, spelled):
    def rename(old, new):
        if old in spelled:
            spelled[new] = spelled.pop(old)

    for specification in spelled.get("tagSpecificationSet", {}).get("items", []):
        specification["tags"] = specification.pop("tagSet", {}).get("items", [])
    if re.match("(Authorize|Revoke|Update)SecurityGroup", action):
        for permission in spelled.setdefault("ipPermissions", {}).get("items", []):
            permission |= NO_PEERS | permission

    match action:
        case "CreateNetworkAclEntry" | "ReplaceNetworkAclEntry":
            rename("protocol", "aclProtocol")
            spelled = {"icmpTypeCode": {}, "portRange": {}} | spelled
        case "CreateSecurityGroup":
            rename("description", "groupDescription")
        case "CreateVolume":
            rename("availabilityZone", "zone")
            spelled |= {"size": str(spelled["size"])} if "size" in spelled else {}
        case "AttachVolume":
            spelled["deleteOnTermination"] = False
        case "ModifyInstanceAttribute" if "value" in spelled:
            spelled["value"] = REMOVED
        case "ModifySnapshotAttribute":
            spelled = unflattened(spelled) | {"attributeType": "CREATE_VOLUME_PERMISSION"}
        case "ModifyImageAttribute":
            spelled = unflattened(spelled)
            (spelled["attributeType"],) = spelled.keys() - {"imageId"}
        case "RunInstances":
            keys = [key for key in ("imageId", "minCount", "maxCount", "keyName") if key in spelled]
            spelled["instancesSet"] = {"items": [{key: spelled.pop(key) for key in keys}]}
    return spelled


def unflattened(spelled):
    """Converts the flat form of a sharing request to the nested one, as real records have it."""
    attribute = spelled.pop("attribute", None)
    if operation := spelled.pop("operationType", None):
        lists = {"userIds": "userId", "groupNames": "group", "userGroups": "group"}
        items = [
            {key: item}
            for plural, key in lists.items()
            for item in spelled.pop(plural, {}).get("items", [])
        ]
        spelled[attribute] = {operation: {"items": items}}
    return spelled


def classic_reply(element):
    def tag(node):
        return re.sub("^return$", "_return", node.tag.rpartition("}")[2])

    if len(element) == 0:
        text = (element.text or "").strip()
        is_number = tag(element).endswith(("Port", "HopLimit", "Count", "Index", "Number"))
        is_boolean = text in ("true", "false") and tag(element) != "value"
        return retyped(text) if is_number or is_boolean else text or {}
    if all(tag(child) == "item" for child in element):
        return {"items": [classic_reply(child) for child in element]}
    return {tag(child): classic_reply(child) for child in element}

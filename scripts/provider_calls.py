"""Prints src/catalog/provider_calls.tsv: what the AWS provider does with each resource type.

src/catalog/provider_calls.rs describes the columns.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import api_models
from api_models import Call
from call_graph import Calls, Provider, is_read
from go_binary import GoBinary
from schema import arguments, provider_schema

DELETING = re.compile(
    r"(Admin|Batch)?(Delete|Deregister|Remove|Revoke|Retire|Disassociate|Detach|Terminate|Release"
    r"|Cancel|Unsubscribe|Unassign|Deprovision|Undeploy|Disable)(?P<noun>\w*)"
)
CREATING = re.compile(
    r"(Admin|Batch)?(Create|Put|Register|Import|Allocate|Associate|Attach|Add|Request|Authorize"
    r"|Subscribe|Assign|Provision|Run|Upload|Enable|Set|Restore|Copy)(?P<noun>\w*)"
)
# The only `Create` call that is found for each of these types changes it, and does not create it.
CREATES_A_PART = {
    "aws_default_network_acl": "CreateNetworkAclEntry",
    "aws_default_route_table": "CreateRoute",
    "aws_directory_service_directory": "CreateAlias",
}
IDENTIFIER = re.compile(r"(identifier|name|arn|url|id)s?$")
# Parameters that a call needs, but that do not say which resource it is about.
NO_IDENTIFIER = re.compile(
    r"token$|requestid|ifmatch|etag|current.*version|^final|owner|reason|password"
)
# Parameters that name the account or the region, or a page of results.
SCOPE = re.compile(r"(aws)?(account|catalog|registry)id|region(name)?|nexttoken|marker")
# botocore also marks what is only the customer's own wording. A plan prints these too.
NO_SECRET = re.compile(
    r"(^|_)(name|description|comment|title|alias|id|ids|arn|tags|type|state|region|scope|port"
    r"|range|prefix|suffix|pattern|filters|expression|statement|definition|schema|bucket|action)$"
)


def squash(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def noun(call: Call, verbs: re.Pattern[str]) -> str | None:
    """`UserPool` for `DeleteUserPool`, in lower case and singular, if the call has such a verb."""
    found = verbs.fullmatch(call.name)
    words = re.sub(r"(To|From|With|For)[A-Z].*|WithTags$|V\d$", "", found["noun"]) if found else ""
    return words.lower().removesuffix("s") if found else None


def own_deletes(kind: str, calls: Calls) -> set[Call]:
    """The calls that delete the resource itself. Destroying a user also deletes its access keys."""
    deleting = {call for call in calls.deletes if DELETING.fullmatch(call.name)}
    if len(calls.deletes) == 1 and not calls.deletes & calls.writes:
        return deleting
    created = {noun(call, CREATING) for call in calls.writes}
    name = squash(kind).removesuffix("s")

    def fit(call: Call) -> tuple[bool, bool, int]:
        word = noun(call, DELETING) or ""
        ends_name = bool(word) and name.endswith(word.removeprefix("db"))
        is_last_step = call not in calls.writes and word in created
        return ends_name, is_last_step, len(word) if ends_name else 0

    # An update may make the same call, as when it removes one member of a list.
    candidates = {
        call for call in deleting if call not in calls.writes or call.name.startswith("Delete")
    }
    best = max(map(fit, candidates), default=None)
    if best == (False, False, 0):
        candidates -= calls.writes
        return candidates if len(candidates) == 1 else set()
    chosen = {call for call in candidates if fit(call) == best}
    # A resource is disabled or detached before it is deleted.
    return {call for call in chosen if "Delete" in call.name} or chosen


def own_creates(kind: str, calls: Calls, deletes: set[Call]) -> set[Call]:
    """The calls that create the resource itself."""
    parts = ("CreateTags", CREATES_A_PART.get(kind))
    creating = {it for it in calls.writes if CREATING.fullmatch(it.name) and it.name not in parts}
    deleted = {noun(call, DELETING) for call in deletes}
    paired = {call for call in creating if noun(call, CREATING) in deleted}
    created = {call for call in creating if re.match("(Admin)?Create", call.name)}
    only = next((some for some in (created, creating) if len(some) == 1), set())
    return paired & created or paired or only


def attribute_for(parameter: str, kind: str, attributes: list[str]) -> str | None:
    """The attribute that holds a parameter's value, going by their names."""
    wanted = squash(parameter)
    bare = IDENTIFIER.sub("", wanted)
    is_own_name = wanted.endswith("name") and squash(kind).endswith(bare)
    # In a policy resource, `policy` is the document and not the `PolicyName`.
    attributes = [name for name in attributes if not (is_own_name and name == "policy")]
    tests: list[Callable[[str], bool]] = [
        lambda name: squash(name) in (wanted, wanted.removesuffix("s")),
        lambda name: bare != "" and IDENTIFIER.sub("", squash(name)) == bare,
        lambda name: name == "name" and is_own_name,
    ]
    return next((name for test in tests for name in attributes if test(name)), None)


def identifying(kind: str, block: dict[str, Any], calls: Calls, deletes: set[Call]) -> list[str]:
    """The parameters that say which resource of the type a call is about."""
    attributes = [
        name
        for name, attribute in block["attributes"].items()
        if attribute.get("type") == "string" and not attribute.get("sensitive")
    ]
    read = {squash(name) for call in calls.reads for name in api_models.parameters(call)}
    found: dict[str, str] = {}
    # Without a call that deletes it, the parameters that its writes share with its reads are used.
    for call in sorted(deletes)[-1:] or sorted(calls.writes):
        for name, (shape, is_required) in api_models.parameters(call).items():
            attribute = attribute_for(name, kind, attributes)
            bare = IDENTIFIER.sub("", squash(name))
            is_identifier = bare != squash(name)
            is_own = is_identifier and squash(kind).endswith(bare)
            if deletes:
                is_wanted = is_required or is_own
                is_wanted |= bool(attribute) and (is_identifier or squash(name) in read)
            elif attribute and block["attributes"][attribute].get("required"):
                is_wanted = squash(name) in read or (is_identifier and is_required)
            else:
                is_wanted = squash(name) in read and is_identifier and is_required
            # With an optional version, a call is about a part of the resource.
            is_wanted &= is_required or "version" not in squash(name)
            if is_wanted and not NO_IDENTIFIER.search(squash(name)):
                found.setdefault(name, parameter(name, shape, is_required, attribute))
    return list(found.values())


def parameter(name: str, shape: Any, is_required: bool, attribute: str | None) -> str:
    """Such as `clusterName|name=cluster_name`, or `scope?~scope` for an optional enum."""
    on_the_wire = shape.serialization.get("name", name)
    is_renamed = shape.serialization.get("location") == "uri" and squash(on_the_wire) != squash(
        name
    )
    names = f"{name}|{on_the_wire}" if is_renamed else name
    is_common = is_enum(shape) or squash(name).endswith(("method", "statuscode"))
    held_in = f"{'~' if is_common else '='}{attribute}" if attribute else ""
    return f"{names}{'' if is_required else '?'}{held_in}"


def is_account_wide(calls: Calls, parameters: list[str]) -> bool:
    """Whether a call may write the resource without naming it, as with an account's settings."""
    own = [each for each in parameters if not SCOPE.match(each.lower())]
    if own:
        return all("~" in each for each in own)
    read = [item for call in calls.reads for item in api_models.parameters(call).items()]
    is_modelled = all(map(api_models.operation, calls.reads))
    return is_modelled and all(
        SCOPE.match(squash(name)) or is_enum(shape) for name, (shape, _) in read
    )


def needs_nothing(call: Call) -> bool:
    """Whether the call is known to have no required parameter."""
    model = api_models.operation(call)
    return bool(model) and not getattr(model.input_shape, "required_members", None)


def is_enum(shape: Any) -> bool:
    return bool(getattr(shape, "member", shape).metadata.get("enum"))


def read_actions(kind: str, calls: Calls, is_taggable: bool) -> set[str]:
    tag_reads = calls.tag_reads if is_taggable else set()
    # IAM has a call for each type, such as `ListRoleTags`.
    own = {call for call in tag_reads if squash(kind).endswith(squash(call.name[4:-4]) or "?")}
    reads = calls.reads | (own or {call for call in tag_reads if "Object" not in call.name})
    return set(filter(None, map(api_models.action, filter(is_read, reads))))


def sensitive(block: dict[str, Any], calls: Calls) -> set[str]:
    """The arguments that botocore marks as sensitive. The provider marks its own in its schema."""
    marked = {squash(name) for call in calls.reads for name in api_models.sensitive_members(call)}
    names = {path.rpartition(".")[2] for path, usage, _ in arguments(block) if usage != "computed"}
    return {name for name in names if squash(name) in marked and not NO_SECRET.search(name)}


def row(kind: str, block: dict[str, Any], calls: Calls) -> list[str]:
    every = sorted(calls.writes | calls.deletes | calls.reads)
    deletes = own_deletes(kind, calls)
    creates = own_creates(kind, calls, deletes)
    sources = Counter(map(api_models.event_source, sorted(creates) or every))
    source = next((source for source, _ in sources.most_common(1)), "")
    is_taggable = "tags_all" in block["attributes"]

    def listed(calls: Iterable[Call]) -> str:
        names = {f"{api_models.event_source(call)}:{call.name}" for call in calls}
        return " ".join(sorted(name.removeprefix(f"{source}:") for name in names))

    # A destroy also removes what is inside the resource, and those calls belong to other types.
    resets = set() if deletes else calls.deletes
    parameters = identifying(kind, block, calls, deletes)
    traits = {
        "taggable": is_taggable,
        "account-wide": (not is_taggable and is_account_wide(calls, parameters))
        or (not parameters and bool(deletes) and all(map(needs_nothing, deletes))),
        "read-writes": not all(map(is_read, calls.reads)),
    }
    return [
        kind,
        source,
        " ".join(name for name, has in traits.items() if has),
        " ".join(parameters),
        listed(creates),
        listed((calls.writes | resets) - creates - deletes),
        listed(deletes),
        " ".join(sorted(read_actions(kind, calls, is_taggable))),
        " ".join(sorted(sensitive(block, calls))),
    ]


def check(rows: list[list[str]]) -> None:
    with_write = sum(bool(row[4] or row[5]) for row in rows)
    with_read = sum(bool(row[7]) for row in rows)
    if min(with_write, with_read) < 0.98 * len(rows) or len(rows) < 1600:
        raise SystemExit(
            f"Found {len(rows)} types, {with_write} with a write and {with_read} with a read. "
            "That is too few, so this provider must have been compiled differently."
        )
    actions = {action for row in rows for action in row[7].split()}
    unknown = sorted(action for action in actions if not api_models.is_known_action(action))
    if len(unknown) > 0.01 * len(actions):
        raise SystemExit(f"IAM does not know these actions: {' '.join(unknown)}")


def main() -> None:
    plugins = Path(os.environ["DRIFTWIRE_TOOLS"], "terraform-tools/plugins")
    (path,) = plugins.glob("registry.terraform.io/hashicorp/aws/*/*/terraform-provider-aws*")
    provider = Provider(GoBinary(path))
    schemas = provider_schema()
    rows = [
        row(kind, schemas[kind]["block"], provider.calls_of(constructor))
        for kind, constructor in sorted(provider.types.items())
    ]
    check(rows)
    print(*("\t".join(row) for row in rows), sep="\n")


if __name__ == "__main__":
    main()

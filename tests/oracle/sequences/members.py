"""Facets that are sets: a group's rules, a table's routes, a role's attached policies."""

from typing import NamedTuple

from hcl import block, resource

from .facet import Facet, Fact, moves_member

OFFICE, WORLD = "10.0.0.0/8", "0.0.0.0/0"


class Rule(NamedTuple):
    cidr: str
    description: str

    def __repr__(self):
        return f"{self.cidr} {self.description!r}"


class Rules(Facet):
    """At most one rule for each port, of which two are declared."""

    weight = 4
    DECLARED = (2201, 2202)

    def __init__(self, chance):
        homes = ["inline", "ignored", "emptied", "none", "separate", "older separate", "exclusive"]
        rules = [Rule(cidr, text) for cidr in (OFFICE, WORLD) for text in ("", "by hand")]
        choices = {port: [*rules, None, None] for port in (*self.DECLARED, 8080)}
        super().__init__(chance, homes, choices)
        self.direction = chance.choice(["ingress", "ingress", "egress"])
        self.type = f"aws_vpc_security_group_{self.direction}_rule"
        if self.home == "older separate":
            self.type = "aws_security_group_rule"
        self.declare()

    def __str__(self):
        return f"{self.direction}: {self.home}"

    def declare(self):
        of_group = "security_group_id = aws_security_group.THIS.id"
        for port in self.DECLARED:
            ports = [f"from_port = {port}", f"to_port = {port}"]
            older = [*ports, 'protocol = "tcp"', f'cidr_blocks = ["{OFFICE}"]']
            newer = [*ports, 'ip_protocol = "tcp"', f'cidr_ipv4 = "{OFFICE}"']
            match self.home:
                case "inline" | "ignored":
                    self.lines.append(block(self.direction, *older))
                case "older separate":
                    typed = f'type = "{self.direction}"'
                    self.beside += resource(
                        self.type, of_group, typed, *older, label=f"THIS_{port}"
                    )
                case "separate" | "exclusive":
                    self.beside += resource(self.type, of_group, *newer, label=f"THIS_{port}")
        match self.home:
            case "ignored":
                self.ignored = [self.direction]
            case "emptied":
                self.lines = [f"{self.direction} = []"]
            case "exclusive":
                ids = {"ingress": "", "egress": ""}
                ids[self.direction] = ", ".join(f"{self.type}.THIS_{it}.id" for it in self.DECLARED)
                lists = [f"{direction}_rule_ids = [{it}]" for direction, it in ids.items()]
                self.beside += resource("aws_vpc_security_group_rules_exclusive", of_group, *lists)

    def attach(self, aws, it, type):
        super().attach(aws, it, type)
        self.declared_ids = self.ids
        # The declared inline rules that were given another peer by their id.
        self.moved = set()

    def read(self):
        of_group = [{"Name": "group-id", "Values": [self.id]}]
        rules = {
            it["FromPort"]: it
            for it in self.aws.ec2.describe_security_group_rules(Filters=of_group)[
                "SecurityGroupRules"
            ]
            if it["IsEgress"] == (self.direction == "egress")
        }
        self.ids = {port: it["SecurityGroupRuleId"] for port, it in rules.items()}
        return {port: Rule(it["CidrIpv4"], it.get("Description", "")) for port, it in rules.items()}

    def write(self, port, old, new):
        if not (old or new):
            return None
        rule = new or old
        common = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port}
        described = {"Description": rule.description} if rule.description else {}
        by_value = [common | {"IpRanges": [{"CidrIp": rule.cidr, **described}]}]
        # The console names a rule by its id, and scripts mostly spell it out.
        by_id = self.chance.random() < 0.5

        def call(name, **parameters):
            getattr(self.aws.ec2, name.format(self.direction))(GroupId=self.id, **parameters)

        if not old:
            call("authorize_security_group_{}", IpPermissions=by_value)
            return "authorize"
        if not new:
            ids = {"SecurityGroupRuleIds": [self.ids[port]]}
            call("revoke_security_group_{}", **(ids if by_id else {"IpPermissions": by_value}))
            self.list_as_revoked(port, old)
            return "revoke by id" if by_id else "revoke"
        if old.cidr == new.cidr and new.description and not by_id:
            call("update_security_group_rule_descriptions_{}", IpPermissions=by_value)
            return "describe"
        fields = common | {"CidrIpv4": new.cidr, "Description": new.description}
        change = {"SecurityGroupRuleId": self.ids[port], "SecurityGroupRule": fields}
        call("modify_security_group_rules", SecurityGroupRules=[change])
        is_declared = self.ids[port] == self.declared_ids.get(port)
        if self.home in ("inline", "ignored") and is_declared and old.cidr != new.cidr:
            self.moved.add(port)
        return "modify by id"

    def in_words(self, port, rule):
        words = f"tcp {port} {'to' if self.direction == 'egress' else 'from'} {rule.cidr}"
        return f'{words} "{rule.description}"' if rule.description else words

    def is_about(self, port, finding):
        by_id = self.declared_ids.get(port) == finding["item"] is not None
        return by_id or super().is_about(port, finding)

    def allows(self, port, facts, findings):
        """No state holds an inline rule's id, so no record tells which rule such an edit took away.
        The drift must still be open, show the rule that is there now, and not contradict the plan.
        """
        planned = {fact.planned for fact in facts}
        return (
            port in self.moved
            and bool(facts and findings)
            and all(any(fact.fits(it) for it in findings) for fact in facts if fact.now)
            and all(
                it["plan"] == "unknown" or (it["plan"] == "reverts") in planned for it in findings
            )
        )

    def list_as_revoked(self, port, rule):
        """AWS answers a revoke with the rules that it took away. The emulator does not."""
        item = {
            "groupId": self.id,
            "securityGroupRuleId": self.ids[port],
            "isEgress": self.direction == "egress",
            "ipProtocol": "tcp",
            "fromPort": port,
            "toPort": port,
            "cidrIpv4": rule.cidr,
        } | ({"description": rule.description} if rule.description else {})
        response = self.aws.trail.records[-1]["responseElements"]
        response["revokedSecurityGroupRuleSet"] = {"items": [item]}

    def facts(self, port, changes):
        """A rule that is edited is one fact. One that gave way to another peer's is two."""
        was, now = self.declared.get(port), self.final.get(port)
        inline = moves_member(changes, self.address, self.direction, port)
        own = inline or self.it.address(f"{self.type}.THIS_{port}") in changes
        if not now:
            return [Fact(None, own)] if was else []

        same_id = self.ids[port] == self.declared_ids.get(port)
        # The older resource disowns a rule whose peer is edited: the plan makes a second one.
        is_edited = same_id and self.home != "older separate"
        if was and (is_edited or was.cidr == now.cidr):
            # Only the newer resource knows its rule by id.
            is_lost = not same_id and self.home in ("separate", "exclusive")
            return [Fact(self.in_words(port, now), own)] if was != now or is_lost else []

        exclusive = self.it.address("aws_vpc_security_group_rules_exclusive")
        swept = moves_member(changes, exclusive, f"{self.direction}_rule_ids", self.ids[port])
        return [Fact(self.in_words(port, now), inline or swept)] + [Fact(None, own)] * bool(was)


class Routes(Facet):
    weight = 4
    DECLARED = "192.168.0.0/16"

    def __init__(self, chance):
        homes = ["inline", "ignored", "emptied", "none", "separate"]
        targets = ["igw", "nat", None]
        super().__init__(chance, homes, dict.fromkeys([self.DECLARED, WORLD], targets))
        target = "nat_gateway_id = aws_nat_gateway.shared.id"
        match self.home:
            case "inline" | "ignored":
                self.lines = [block("route", f'cidr_block = "{self.DECLARED}"', target)]
                self.ignored = ["route"] * (self.home == "ignored")
            case "emptied":
                self.lines = ["route = []"]
            case "separate":
                self.beside = resource(
                    "aws_route",
                    "route_table_id = aws_route_table.THIS.id",
                    f'destination_cidr_block = "{self.DECLARED}"',
                    target,
                )

    def read(self):
        (table,) = self.aws.ec2.describe_route_tables(RouteTableIds=[self.id])["RouteTables"]
        return {
            it["DestinationCidrBlock"]: (it.get("NatGatewayId") or it["GatewayId"]).split("-")[0]
            for it in table["Routes"]
        }

    def write(self, destination, old, new):
        if not (old or new):
            return None
        target = {
            "igw": {"GatewayId": self.it.id("aws_internet_gateway.shared")},
            "nat": {"NatGatewayId": self.it.id("aws_nat_gateway.shared")},
            None: {},
        }
        verb = "create" if not old else "replace" if new else "delete"
        call = getattr(self.aws.ec2, f"{verb}_route")
        call(RouteTableId=self.id, DestinationCidrBlock=destination, **target[new])
        return verb

    def in_words(self, destination, target):
        type = {"igw": "aws_internet_gateway", "nat": "aws_nat_gateway"}[target]
        return f"{destination}: {self.it.id(f'{type}.shared')}"

    def planned(self, destination, changes):
        own = destination == self.DECLARED and self.it.address("aws_route") in changes
        return own or moves_member(changes, self.address, "route", destination)


class Attachments(Facet):
    """A policy's value is its own name while it is attached."""

    DECLARED = "ReadOnlyAccess"
    PREFIX = "arn:aws:iam::aws:policy/"

    def __init__(self, chance):
        homes = ["inline", "ignored", "emptied", "none", "separate", "exclusive"]
        names = [self.DECLARED, "AdministratorAccess"]
        super().__init__(chance, homes, {name: [name, None] for name in names})
        arn, role = f'"{self.PREFIX}{self.DECLARED}"', "aws_iam_role.THIS.name"
        match self.home:
            case "inline" | "ignored":
                self.lines = [f"managed_policy_arns = [{arn}]"]
                self.ignored = ["managed_policy_arns"] * (self.home == "ignored")
            case "emptied":
                self.lines = ["managed_policy_arns = []"]
            case "separate" | "exclusive":
                self.beside = resource(
                    "aws_iam_role_policy_attachment", f"role = {role}", f"policy_arn = {arn}"
                )
        if self.home == "exclusive":
            self.beside += resource(
                "aws_iam_role_policy_attachments_exclusive",
                f"role_name = {role}",
                "policy_arns = [aws_iam_role_policy_attachment.THIS.policy_arn]",
            )

    def read(self):
        attached = self.aws.iam.list_attached_role_policies(RoleName=self.id)["AttachedPolicies"]
        return {it["PolicyName"]: it["PolicyName"] for it in attached}

    def write(self, name, old, new):
        if not (old or new):
            return None
        verb = "attach" if new else "detach"
        getattr(self.aws.iam, f"{verb}_role_policy")(RoleName=self.id, PolicyArn=self.PREFIX + name)
        return verb

    def in_words(self, name, _value):
        return self.PREFIX + name

    def planned(self, name, changes):
        exclusive = self.it.address("aws_iam_role_policy_attachments_exclusive")
        return (
            (name == self.DECLARED and self.it.address("aws_iam_role_policy_attachment") in changes)
            or moves_member(changes, self.address, "managed_policy_arns", name)
            or moves_member(changes, exclusive, "policy_arns", name)
        )

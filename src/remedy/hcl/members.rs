//! Writes the code for a member that was added by hand, such as a rule or a route: either as an
//! inline block of its parent, or as a separate resource with an `import` block.

use super::arguments::{document, element};
use super::{Action, Step, Target};
use crate::catalog::schema;
use crate::catalog::services::ec2::ROUTE;
use crate::catalog::services::{INLINE_POLICIES, MANAGED_POLICIES};
use crate::model::{ANOTHER_ID, Item, Member, Peer, ResourceId, Rule, Value};
use crate::terraform::address::quote;
use crate::terraform::write::{self, Argument, argument};

const LEGACY_RULE: &str = "aws_security_group_rule";

/// The id prefix of each kind of route target, and the argument that takes it.
#[rustfmt::skip]
const ROUTE_TARGETS: [(&str, &str); 11] = [
    ("igw-", "gateway_id"), ("vgw-", "gateway_id"), ("nat-", "nat_gateway_id"),
    ("eni-", "network_interface_id"), ("tgw-", "transit_gateway_id"), ("vpce-", "vpc_endpoint_id"),
    ("pcx-", "vpc_peering_connection_id"), ("eigw-", "egress_only_gateway_id"),
    ("cagw-", "carrier_gateway_id"), ("lgw-", "local_gateway_id"), ("arn:", "core_network_arn"),
];

/// A member of a set that exists in AWS, but that no Terraform resource declares.
pub struct UndeclaredMember<'a> {
    /// The resource whose set it is in, such as a security group.
    pub subject: &'a ResourceId,
    pub set: &'a str,
    pub item: &'a Item,
    pub value: &'a Value,
    /// The member's own id, such as `sgr-0c41d7e95b2a86f30`, if it is known.
    pub id: Option<&'a str>,
}

/// What is needed to write a separate resource for one member.
struct SeparateResource {
    /// The resource type, such as `aws_route`.
    kind: String,
    /// The name of the argument that refers to the parent, such as `route_table_id`.
    parent_argument: String,
    /// All the other arguments.
    arguments: Vec<Argument>,
    import_id: String,
}

impl UndeclaredMember<'_> {
    /// Adds the member to its parent's own block, in the argument at `path`.
    pub fn inline(&self, target: &Target, path: &str) -> Option<Step> {
        let value = self.value.text()?;
        let arguments = match (self.item, self.set) {
            (Item::Rule(rule), _) => self.inline_rule(rule, "security_groups")?,
            (Item::Key(key), ROUTE) => route(key, value, "")?,
            (Item::Key(key), INLINE_POLICIES) => inline_policy(key, value),
            (Item::Key(key), _) if value.is_empty() => {
                return Some(element(target, path, quote(key)));
            }
            _ => return None,
        };
        // Code that says `ingress = [...]` cannot have `ingress` blocks too, and each object in the
        // list must set every field.
        if target.written(path).is_some_and(|written| written.expression.is_some()) {
            let omitted = null_fields(self.set)
                .into_iter()
                .filter(|(name, _)| arguments.iter().all(|(given, _)| given != name));
            let object = write::object(&[arguments.clone(), omitted.collect()].concat());
            return Some(element(target, path, object));
        }
        let instruction = format!("In {}{}, add this.", target.address, target.place(""));
        Some(target.step(Action::Insert, "", instruction, write::block(path, &arguments)))
    }

    /// Declares the member as a separate resource, and imports it.
    ///
    /// `kind` is the resource type that most of the set's members have. `exclusive` is the
    /// exclusive resource that owns the set, if there is one, and the argument in which it lists
    /// the members. The new member is added there too.
    pub fn separate(
        &self,
        target: &Target,
        kind: Option<&str>,
        exclusive: Option<(Target, &str)>,
    ) -> Option<Vec<Step>> {
        let SeparateResource { kind, parent_argument, arguments, import_id } =
            self.separate_resource(kind)?;
        let (_, _, stem) = target.address.names()?;
        let key = self.item.describe(self.set);
        let key = key.rsplit('/').next().filter(|_| self.set == MANAGED_POLICIES).unwrap_or(&key);
        // A module may have other callers, so the new resource goes in the root module. From there
        // it can refer to its parent only by id.
        let (stem, reference) = if target.is_in_a_module() {
            (format!("adopted {}", self.subject.id), quote(&self.subject.id))
        } else if target.address.is_repeated() {
            (format!("{stem} {}", self.subject.id), self.reference(target))
        } else {
            (stem.into(), self.reference(target))
        };
        let address = format!("{kind}.{}", write::label(&format!("{stem} {key}")));
        let copied = ["provider", "region"].into_iter().filter(|_| !target.is_in_a_module());
        let copied: Vec<_> = copied
            .filter_map(|name| Some(argument(name, target.written(name)?.expression.clone()?)))
            .collect();
        let import_id = match copied.iter().find(|(name, _)| name == "region") {
            Some((_, region)) => format!("format(\"%s@%s\", {}, {region})", quote(&import_id)),
            None => quote(&import_id),
        };
        let header = format!("resource \"{}\"", address.replace('.', "\" \""));
        let resource = write::block(
            &header,
            &[copied, vec![argument(&parent_argument, reference)], arguments].concat(),
        );
        let import = write::block("import", &[argument("to", &address), argument("id", import_id)]);
        let instruction = if target.is_in_a_module() {
            format!("Add this to the root module, with the provider of {}.", target.address)
        } else {
            format!("Add this beside {}{}.", target.address, target.place(""))
        };
        let mut steps =
            vec![target.step(Action::Append, "", instruction, format!("{resource}\n\n{import}"))];
        steps.extend(exclusive.map(|(exclusive, path)| match self.item {
            Item::Key(key) => element(&exclusive, path, quote(key)),
            Item::Rule(_) => {
                let id = format!("{address}.security_group_rule_id");
                element(&exclusive, &format!("{}_rule_ids", self.set), id)
            }
        }));
        Some(steps)
    }

    /// The expression by which the new resource refers to its parent, such as
    /// `aws_iam_role.app.name`. If the target is an exclusive resource and not the parent itself,
    /// it is the parent's id.
    fn reference(&self, target: &Target) -> String {
        let is_exclusive = target.address.kind().is_some_and(|kind| kind.ends_with("_exclusive"));
        match self.subject.service() {
            _ if is_exclusive => quote(&self.subject.id),
            "iam" => format!("{}.name", target.address),
            _ => format!("{}.id", target.address),
        }
    }

    fn separate_resource(&self, kind: Option<&str>) -> Option<SeparateResource> {
        let parent = &self.subject.id;
        let noun = self.subject.resource_type();
        let value = self.value.text()?;
        let resource = |kind: &str, parent_argument: &str, arguments, import_id| {
            Some(SeparateResource {
                kind: kind.into(),
                parent_argument: parent_argument.into(),
                arguments,
                import_id,
            })
        };
        match (self.item, self.set) {
            (Item::Rule(rule), set) => match self.id.filter(|id| *id != ANOTHER_ID) {
                Some(id) if kind != Some(LEGACY_RULE) => {
                    let kind = format!("aws_vpc_security_group_{set}_rule");
                    resource(&kind, "security_group_id", vpc_rule(rule, value)?, id.into())
                }
                // Only `aws_security_group_rule` can be imported without the rule's id, by its
                // protocol, ports and peer.
                _ => {
                    let arguments = self.inline_rule(rule, "source_security_group_id")?;
                    let (from, to) = rule.ports.unwrap_or_default();
                    let protocol = if rule.protocol == "-1" { "all" } else { &rule.protocol };
                    let peer = if self.is_same_group(&rule.peer) {
                        "self".into()
                    } else {
                        rule.peer.to_string()
                    };
                    let import_id = format!("{parent}_{set}_{protocol}_{from}_{to}_{peer}");
                    let arguments = [vec![argument("type", quote(set))], arguments].concat();
                    resource(LEGACY_RULE, "security_group_id", arguments, import_id)
                }
            },
            (Item::Key(key), ROUTE) => resource(
                "aws_route",
                "route_table_id",
                route(key, value, "destination_")?,
                format!("{parent}_{key}"),
            ),
            (Item::Key(key), MANAGED_POLICIES) => {
                let arguments = vec![argument("policy_arn", quote(key))];
                resource(
                    &format!("aws_iam_{noun}_policy_attachment"),
                    noun,
                    arguments,
                    format!("{parent}/{key}"),
                )
            }
            (Item::Key(key), INLINE_POLICIES) => resource(
                &format!("aws_iam_{noun}_policy"),
                noun,
                inline_policy(key, value),
                format!("{parent}:{key}"),
            ),
            _ => None,
        }
    }

    fn is_same_group(&self, peer: &Peer) -> bool {
        matches!(peer, Peer::Group(id) if *id == self.subject.id)
    }

    /// The arguments of an inline rule or of an `aws_security_group_rule`. The two differ only in
    /// `group_argument`, which refers to another security group.
    fn inline_rule(&self, rule: &Rule, group_argument: &str) -> Option<Vec<Argument>> {
        let (from, to) = rule.ports.unwrap_or_default();
        let quoted_peer = quote(&rule.peer.to_string());
        let listed = |name| argument(name, write::list(std::slice::from_ref(&quoted_peer)));
        let peer = match &rule.peer {
            Peer::Cidr(cidr) if cidr.addr().is_ipv4() => listed("cidr_blocks"),
            Peer::Cidr(_) => listed("ipv6_cidr_blocks"),
            Peer::PrefixList(_) => listed("prefix_list_ids"),
            peer if self.is_same_group(peer) => argument("self", "true"),
            Peer::Group(_) if schema::shape(LEGACY_RULE, group_argument).is_some() => {
                argument(group_argument, &quoted_peer)
            }
            Peer::Group(_) => listed(group_argument),
            Peer::GroupName(_) | Peer::Hashed(_) => return None,
        };
        let ports = [("from_port", from), ("to_port", to)]
            .map(|(name, port)| argument(name, port.to_string()));
        let traffic = [argument("protocol", quote(&rule.protocol))].into_iter().chain(ports);
        Some(description(self.value.text()?).into_iter().chain(traffic).chain([peer]).collect())
    }
}

/// Updates a rule resource whose rule was edited in place.
pub fn edited(target: &Target, old: &Rule, new: &Member) -> Option<Step> {
    let rule = new.item.rule().filter(|rule| *rule != old)?;
    let instruction =
        format!("In {}{}, set these, and no other peer.", target.address, target.place(""));
    Some(target.step(
        Action::Edit,
        "",
        instruction,
        write::lines(&vpc_rule(rule, new.value.text()?)?),
    ))
}

/// The arguments of an `aws_vpc_security_group_ingress_rule` or its egress counterpart.
fn vpc_rule(rule: &Rule, description_text: &str) -> Option<Vec<Argument>> {
    let ports =
        rule.ports.into_iter().flat_map(|(from, to)| [("from_port", from), ("to_port", to)]);
    let peer = argument(rule.peer.argument(), quote(&rule.peer.to_string()));
    let arguments = description(description_text)
        .into_iter()
        .chain([argument("ip_protocol", quote(&rule.protocol))]);
    let arguments = arguments.chain(ports.map(|(name, port)| argument(name, port.to_string())));
    (!matches!(rule.peer, Peer::GroupName(_) | Peer::Hashed(_)))
        .then(|| arguments.chain([peer]).collect())
}

fn description(text: &str) -> Option<Argument> {
    (!text.is_empty()).then(|| argument("description", quote(text)))
}

fn inline_policy(name: &str, policy: &str) -> Vec<Argument> {
    vec![argument("name", quote(name)), argument("policy", document(policy))]
}

/// The arguments of a route. `prefix` is `destination_` for an `aws_route`, whose CIDR arguments
/// start with that, and empty for an inline route.
fn route(destination: &str, target: &str, prefix: &str) -> Option<Vec<Argument>> {
    let name = match Peer::parse(destination) {
        Peer::Cidr(cidr) if cidr.addr().is_ipv4() => format!("{prefix}cidr_block"),
        Peer::Cidr(_) => format!("{prefix}ipv6_cidr_block"),
        Peer::PrefixList(_) => "destination_prefix_list_id".into(),
        _ => return None,
    };
    let (_, target_argument) = ROUTE_TARGETS.iter().find(|(start, _)| target.starts_with(start))?;
    Some(vec![argument(&name, quote(destination)), argument(target_argument, quote(target))])
}

/// The optional fields of an inline rule or route, each set to `null`, which is the same as
/// omitting it.
fn null_fields(set: &str) -> Vec<Argument> {
    let mut names = match set {
        ROUTE => ["cidr_block", "ipv6_cidr_block", "destination_prefix_list_id"].into(),
        _ => vec![
            "description",
            "cidr_blocks",
            "ipv6_cidr_blocks",
            "prefix_list_ids",
            "security_groups",
            "self",
        ],
    };
    names.extend(ROUTE_TARGETS.iter().filter(|_| set == ROUTE).map(|(_, name)| *name));
    names.dedup();
    names.into_iter().map(|name| argument(name, "null")).collect()
}

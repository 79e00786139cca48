//! A member that was added by hand: as a block of its parent, or as a resource and its import.

use super::arguments::{document, element};
use super::{Action, Step, Target};
use crate::catalog::schema;
use crate::catalog::services::ec2::ROUTE;
use crate::catalog::services::{INLINE_POLICIES, MANAGED_POLICIES};
use crate::model::{ANOTHER_ID, Item, Member, Peer, ResourceId, Rule, Value};
use crate::terraform::address::quote;
use crate::terraform::write::{self, Argument, argument};

const LEGACY_RULE: &str = "aws_security_group_rule";

/// The prefix of a route's target, and the argument that takes it.
#[rustfmt::skip]
const ROUTE_TARGETS: [(&str, &str); 11] = [
    ("igw-", "gateway_id"), ("vgw-", "gateway_id"), ("nat-", "nat_gateway_id"),
    ("eni-", "network_interface_id"), ("tgw-", "transit_gateway_id"), ("vpce-", "vpc_endpoint_id"),
    ("pcx-", "vpc_peering_connection_id"), ("eigw-", "egress_only_gateway_id"),
    ("cagw-", "carrier_gateway_id"), ("lgw-", "local_gateway_id"), ("arn:", "core_network_arn"),
];

pub struct Stray<'a> {
    pub subject: &'a ResourceId,
    pub set: &'a str,
    pub item: &'a Item,
    pub value: &'a Value,
    pub id: Option<&'a str>,
}

/// A separate resource, but for the argument that names its parent.
struct Piece {
    kind: String,
    parent: String,
    arguments: Vec<Argument>,
    import: String,
}

impl Stray<'_> {
    pub fn inline(&self, target: &Target, path: &str) -> Option<Step> {
        let value = self.value.text()?;
        let arguments = match (self.item, self.set) {
            (Item::Rule(rule), _) => self.listed_rule(rule, "security_groups")?,
            (Item::Key(key), ROUTE) => route(key, value, "")?,
            (Item::Key(key), INLINE_POLICIES) => inline_policy(key, value),
            (Item::Key(key), _) if value.is_empty() => {
                return Some(element(target, path, quote(key)));
            }
            _ => return None,
        };
        // An argument that is written as a list takes no blocks beside it, and its objects omit nothing.
        if target.written(path).is_some_and(|it| it.expression.is_some()) {
            let omitted = every_field(self.set)
                .into_iter()
                .filter(|(name, _)| arguments.iter().all(|it| it.0 != *name));
            let object = write::object(&[arguments.clone(), omitted.collect()].concat());
            return Some(element(target, path, object));
        }
        let words = format!("In {}{}, add this.", target.address, target.place(""));
        Some(target.step(Action::Insert, "", words, write::block(path, &arguments)))
    }

    /// `lister` is an exclusive resource, with the argument in which it lists the whole set.
    pub fn separate(
        &self,
        target: &Target,
        kind: Option<&str>,
        lister: Option<(Target, &str)>,
    ) -> Option<Vec<Step>> {
        let Piece { kind, parent, arguments, import } = self.piece(kind)?;
        let (_, _, stem) = target.address.names()?;
        let key = self.item.describe(self.set);
        let key = key.rsplit('/').next().filter(|_| self.set == MANAGED_POLICIES).unwrap_or(&key);
        // A module may have other callers, so the new resource goes beside the call.
        let (stem, reference) = match target.is_in_a_module() {
            true => (format!("adopted {}", self.subject.id), quote(&self.subject.id)),
            false if target.address.is_repeated() => {
                (format!("{stem} {}", self.subject.id), self.reference(target))
            }
            false => (stem.into(), self.reference(target)),
        };
        let address = format!("{kind}.{}", write::label(&format!("{stem} {key}")));
        let copied = ["provider", "region"].into_iter().filter(|_| !target.is_in_a_module());
        let copied: Vec<_> = copied
            .filter_map(|name| Some(argument(name, target.written(name)?.expression.clone()?)))
            .collect();
        let import = match copied.iter().find(|(name, _)| name == "region") {
            Some((_, region)) => format!("format(\"%s@%s\", {}, {region})", quote(&import)),
            None => quote(&import),
        };
        let header = format!("resource \"{}\"", address.replace('.', "\" \""));
        let resource = write::block(
            &header,
            &[copied, vec![argument(&parent, reference)], arguments].concat(),
        );
        let import = write::block("import", &[argument("to", &address), argument("id", import)]);
        let words = match target.is_in_a_module() {
            true => {
                format!("Add this to the root module, with the provider of {}.", target.address)
            }
            false => format!("Add this beside {}{}.", target.address, target.place("")),
        };
        let mut steps =
            vec![target.step(Action::Append, "", words, format!("{resource}\n\n{import}"))];
        steps.extend(lister.map(|(lister, path)| match self.item {
            Item::Key(key) => element(&lister, path, quote(key)),
            Item::Rule(_) => {
                let id = format!("{address}.security_group_rule_id");
                element(&lister, &format!("{}_rule_ids", self.set), id)
            }
        }));
        Some(steps)
    }

    fn reference(&self, target: &Target) -> String {
        let is_exclusive = target.address.kind().is_some_and(|it| it.ends_with("_exclusive"));
        match self.subject.service() {
            _ if is_exclusive => quote(&self.subject.id),
            "iam" => format!("{}.name", target.address),
            _ => format!("{}.id", target.address),
        }
    }

    fn piece(&self, kind: Option<&str>) -> Option<Piece> {
        let (parent, noun, value) = (&self.subject.id, self.subject.noun(), self.value.text()?);
        let piece = |kind: &str, parent: &str, arguments, import| {
            Some(Piece { kind: kind.into(), parent: parent.into(), arguments, import })
        };
        match (self.item, self.set) {
            (Item::Rule(rule), set) => match self.id.filter(|id| *id != ANOTHER_ID) {
                Some(id) if kind != Some(LEGACY_RULE) => {
                    let kind = format!("aws_vpc_security_group_{set}_rule");
                    piece(&kind, "security_group_id", bound_rule(rule, value)?, id.into())
                }
                // Only this type can be imported by what the rule says.
                _ => {
                    let arguments = self.listed_rule(rule, "source_security_group_id")?;
                    let (from, to) = rule.ports.unwrap_or_default();
                    let protocol = if rule.protocol == "-1" { "all" } else { &rule.protocol };
                    let peer =
                        if self.is_own(&rule.peer) { "self".into() } else { rule.peer.to_string() };
                    let import = format!("{parent}_{set}_{protocol}_{from}_{to}_{peer}");
                    let arguments = [vec![argument("type", quote(set))], arguments].concat();
                    piece(LEGACY_RULE, "security_group_id", arguments, import)
                }
            },
            (Item::Key(key), ROUTE) => piece(
                "aws_route",
                "route_table_id",
                route(key, value, "destination_")?,
                format!("{parent}_{key}"),
            ),
            (Item::Key(key), MANAGED_POLICIES) => {
                let arguments = vec![argument("policy_arn", quote(key))];
                piece(
                    &format!("aws_iam_{noun}_policy_attachment"),
                    noun,
                    arguments,
                    format!("{parent}/{key}"),
                )
            }
            (Item::Key(key), INLINE_POLICIES) => piece(
                &format!("aws_iam_{noun}_policy"),
                noun,
                inline_policy(key, value),
                format!("{parent}:{key}"),
            ),
            _ => None,
        }
    }

    fn is_own(&self, peer: &Peer) -> bool {
        matches!(peer, Peer::Group(id) if *id == self.subject.id)
    }

    /// An inline block and the older resource differ only in how they name another group.
    fn listed_rule(&self, rule: &Rule, groups: &str) -> Option<Vec<Argument>> {
        let (from, to) = rule.ports.unwrap_or_default();
        let one = quote(&rule.peer.to_string());
        let listed = |name| argument(name, write::list(std::slice::from_ref(&one)));
        let peer = match &rule.peer {
            Peer::Cidr(cidr) if cidr.addr().is_ipv4() => listed("cidr_blocks"),
            Peer::Cidr(_) => listed("ipv6_cidr_blocks"),
            Peer::PrefixList(_) => listed("prefix_list_ids"),
            peer if self.is_own(peer) => argument("self", "true"),
            Peer::Group(_) if schema::shape(LEGACY_RULE, groups).is_some() => {
                argument(groups, &one)
            }
            Peer::Group(_) => listed(groups),
            Peer::GroupName(_) | Peer::Hashed(_) => return None,
        };
        let ports =
            [("from_port", from), ("to_port", to)].map(|(name, it)| argument(name, it.to_string()));
        let traffic = [argument("protocol", quote(&rule.protocol))].into_iter().chain(ports);
        Some(description(self.value.text()?).into_iter().chain(traffic).chain([peer]).collect())
    }
}

/// A rule resource that was edited in place.
pub fn edited(target: &Target, old: &Rule, new: &Member) -> Option<Step> {
    let rule = new.item.rule().filter(|rule| *rule != old)?;
    let words = format!("In {}{}, set these, and no other peer.", target.address, target.place(""));
    Some(target.step(Action::Edit, "", words, write::lines(&bound_rule(rule, new.value.text()?)?)))
}

fn bound_rule(rule: &Rule, words: &str) -> Option<Vec<Argument>> {
    let ports =
        rule.ports.into_iter().flat_map(|(from, to)| [("from_port", from), ("to_port", to)]);
    let peer = argument(rule.peer.argument(), quote(&rule.peer.to_string()));
    let arguments =
        description(words).into_iter().chain([argument("ip_protocol", quote(&rule.protocol))]);
    let arguments = arguments.chain(ports.map(|(name, it)| argument(name, it.to_string())));
    (!matches!(rule.peer, Peer::GroupName(_) | Peer::Hashed(_)))
        .then(|| arguments.chain([peer]).collect())
}

fn description(words: &str) -> Option<Argument> {
    (!words.is_empty()).then(|| argument("description", quote(words)))
}

fn inline_policy(name: &str, policy: &str) -> Vec<Argument> {
    vec![argument("name", quote(name)), argument("policy", document(policy))]
}

fn route(destination: &str, target: &str, prefix: &str) -> Option<Vec<Argument>> {
    let name = match Peer::parse(destination) {
        Peer::Cidr(cidr) if cidr.addr().is_ipv4() => format!("{prefix}cidr_block"),
        Peer::Cidr(_) => format!("{prefix}ipv6_cidr_block"),
        Peer::PrefixList(_) => "destination_prefix_list_id".into(),
        _ => return None,
    };
    let (_, through) = ROUTE_TARGETS.iter().find(|(start, _)| target.starts_with(start))?;
    Some(vec![argument(&name, quote(destination)), argument(through, quote(target))])
}

/// The fields of an inline rule or route, each as good as omitted.
fn every_field(set: &str) -> Vec<Argument> {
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
    names.extend(ROUTE_TARGETS.iter().filter(|_| set == ROUTE).map(|it| it.1));
    names.dedup();
    names.into_iter().map(|name| argument(name, "null")).collect()
}

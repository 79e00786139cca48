//! EC2: security groups, instances, network interfaces, and the tags of everything.

mod events;
mod groups;
mod instances;
mod net;
mod remedies;
mod rule_calls;
mod tags;

pub use self::events::ROWS;
pub use self::groups::custom_vpcs;
pub use self::net::net;
pub use self::remedies::{adopt, undo};
use super::declare::Declarer;
use crate::drift::holding::{Holding, Role};
use crate::terraform::state::Resource;

/// Types whose Terraform id is a name, with the attribute that holds the EC2 id.
const IDS: [(&str, &str); 2] =
    [("aws_key_pair", "key_pair_id"), ("aws_placement_group", "placement_group_id")];

const GUARDS_ACCESS: [&str; 4] = [
    "aws_security_group",
    "aws_default_security_group",
    "aws_network_acl",
    "aws_default_network_acl",
];

/// What a resource declares about EC2 objects.
pub fn holdings(declarer: &Declarer) -> Vec<Holding> {
    let whole = ec2_id(declarer.resource).map(|id| Holding {
        sets: vec![tags::own(declarer)],
        guards_access: GUARDS_ACCESS.contains(&&*declarer.resource.kind),
        ..declarer.holding(&id, Role::Whole)
    });
    match &*declarer.resource.kind {
        "aws_security_group" | "aws_default_security_group" => {
            whole.map(|it| groups::group(declarer, it))
        }
        "aws_vpc_security_group_ingress_rule" | "aws_vpc_security_group_egress_rule" => {
            whole.and_then(|it| groups::bound_rule(declarer, it))
        }
        "aws_security_group_rule" => groups::legacy_rule(declarer),
        "aws_vpc_security_group_rules_exclusive" => groups::exclusive(declarer),
        "aws_instance" => whole.map(|it| instances::instance(declarer, it)),
        "aws_spot_instance_request" => whole.map(|it| instances::spot_request(declarer, it)),
        "aws_network_interface" => whole.map(|it| instances::interface(declarer, it)),
        "aws_network_interface_sg_attachment" => instances::attachment(declarer),
        "aws_ec2_tag" => tags::separate(declarer),
        _ => whole.map(|it| vec![it]),
    }
    .unwrap_or_default()
}

/// Whether the values of an argument are compared, and so may be kept.
pub fn is_catalogued(kind: &str, path: &str) -> bool {
    let arguments: &[&str] = match kind {
        "aws_security_group" | "aws_default_security_group" => &groups::SETS,
        "aws_vpc_security_group_ingress_rule" | "aws_vpc_security_group_egress_rule" => {
            &groups::BOUND_RULE
        }
        "aws_security_group_rule" => &groups::LEGACY_RULE,
        "aws_instance" | "aws_spot_instance_request" => return instances::is_catalogued(path),
        "aws_network_interface" => &instances::INTERFACE,
        "aws_ec2_tag" => &["value"],
        _ => &[],
    };
    tags::OWN.contains(&path) || arguments.contains(&path)
}

/// The id of a resource that is itself a taggable EC2 object, whatever its type.
fn ec2_id(resource: &Resource) -> Option<String> {
    let attribute = IDS.iter().find(|(kind, _)| *kind == resource.kind).map_or("id", |(_, it)| it);
    let id =
        resource.text(attribute).filter(|_| tags::OWN.iter().any(|name| resource.has(name)))?;
    match resource.text("arn") {
        Some(arn) => arn.split(':').nth(2) == Some("ec2"),
        None => looks_like_id(&id),
    }
    .then_some(id)
}

fn looks_like_id(text: &str) -> bool {
    text.rsplit_once('-').is_some_and(|(prefix, number)| {
        !prefix.is_empty()
            && prefix.bytes().all(|byte| {
                byte.is_ascii_lowercase() || byte == b'-' || byte == b'6' || byte == b'4'
            })
            && number.len() >= 8
            && number.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::row::{Does, Field};
    use crate::catalog::schema::usage;

    #[test]
    fn every_catalogued_argument_is_in_the_providers_schema() {
        let instance =
            [&instances::SETTINGS[..], &instances::OTHER_ARGUMENTS, &instances::SECRETS].concat();
        let ids = IDS.map(|(kind, attribute)| (kind, vec![attribute]));
        let lists = [
            ("aws_security_group", groups::SETS.to_vec()),
            ("aws_default_security_group", groups::SETS.to_vec()),
            ("aws_vpc_security_group_ingress_rule", groups::BOUND_RULE.to_vec()),
            ("aws_vpc_security_group_egress_rule", groups::BOUND_RULE.to_vec()),
            ("aws_security_group_rule", groups::LEGACY_RULE.to_vec()),
            ("aws_network_interface", instances::INTERFACE.to_vec()),
            ("aws_spot_instance_request", vec!["spot_instance_id"]),
            ("aws_instance", instance),
        ];
        for (kind, paths) in lists.into_iter().chain(ids) {
            for path in paths {
                assert!(usage(kind, path).is_some(), "{kind} has no {path}");
            }
        }
    }

    #[test]
    fn every_attribute_that_a_call_sets_is_declared() {
        let declared =
            [&instances::SETTINGS[..], &instances::INTERFACE, &instances::SECRETS].concat();
        for row in ROWS {
            let Does::Set(_, fields) = row.does else { continue };
            for Field(_, attribute, _) in fields {
                assert!(declared.contains(attribute), "{} sets {attribute}", row.event);
            }
        }
    }
}

//! The few calls that driftwire makes itself, in the query protocol of EC2, IAM and STS, and what
//! their answers say.

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use super::node::Node;
use super::read;
use super::services::ec2::{ROUTE, single_rule};
use super::services::{self, INLINE_POLICIES, MANAGED_POLICIES};
use crate::model::{EGRESS, INGRESS, Item, Member, Op, TAGS, is_aws_tag};

/// The commands of an undo that can be run for the user.
#[rustfmt::skip]
const UNDOS: [&str; 15] = [
    "authorize-security-group-ingress", "authorize-security-group-egress",
    "revoke-security-group-ingress", "revoke-security-group-egress", "modify-security-group-rules",
    "update-security-group-rule-descriptions-ingress", "update-security-group-rule-descriptions-egress",
    "create-tags", "delete-tags",
    "attach-role-policy", "attach-user-policy", "attach-group-policy",
    "detach-role-policy", "detach-user-policy", "detach-group-policy",
];

/// The lists that EC2 names otherwise on the wire than in the CLI.
const WIRE_NAMES: [(&str, &str); 5] = [
    ("Resources", "ResourceId"),
    ("Tags", "Tag"),
    ("SecurityGroupRuleIds", "SecurityGroupRuleId"),
    ("SecurityGroupRules", "SecurityGroupRule"),
    ("UserIdGroupPairs", "Groups"),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub service: String,
    pub action: String,
    pub parameters: Vec<(String, String)>,
}

impl Request {
    pub fn new(service: &str, action: &str, parameters: &[(&str, &str)]) -> Self {
        let parameters = parameters.iter().map(|(name, it)| ((*name).into(), (*it).into()));
        Self { service: service.into(), action: action.into(), parameters: parameters.collect() }
    }

    pub fn is_write(&self) -> bool {
        !["Describe", "Get", "List"].iter().any(|verb| self.action.starts_with(verb))
    }

    /// The call that a printed undo makes, so that what runs is what was shown.
    pub fn of_undo(command: &str) -> Option<Self> {
        let words = shlex::split(command)?;
        let [aws, service, verb, options @ ..] = &words[..] else { return None };
        let (options, []) = options.as_chunks() else { return None };
        let mut request = Self::new(service, &upper_camel(verb), &[]);
        for [option, value] in options.iter().filter(|[option, _]| option != "--region") {
            let name = upper_camel(option.strip_prefix("--")?);
            let is_list = name.ends_with('s');
            let value = match is_list {
                true if value.starts_with('[') => serde_json::from_str(value).ok()?,
                true => Json::from(vec![value.as_str()]),
                false => value.as_str().into(),
            };
            request.flatten("", &name, &value);
        }
        (aws == "aws" && UNDOS.contains(&verb.as_str())).then_some(request)
    }

    fn flatten(&mut self, prefix: &str, name: &str, value: &Json) {
        let name = WIRE_NAMES.iter().find(|it| it.0 == name).map_or(name, |it| it.1);
        let below = format!("{prefix}{name}.");
        match value {
            Json::Array(all) => {
                all.iter().zip(1..).for_each(|(it, at)| self.flatten(&below, &format!("{at}"), it));
            }
            Json::Object(all) => all.iter().for_each(|(name, it)| self.flatten(&below, name, it)),
            scalar => self.parameters.push((
                format!("{prefix}{name}"),
                scalar.as_str().map_or_else(|| scalar.to_string(), Into::into),
            )),
        }
    }
}

fn upper_camel(words: &str) -> String {
    let capital = |word: &str| {
        let (first, rest) = word.split_at_checked(1).unwrap_or_default();
        first.to_ascii_uppercase() + rest
    };
    words.split('-').map(capital).collect()
}

/// Every text at a path in the pages of an answer.
pub fn texts(pages: &[Json], path: &str) -> Vec<String> {
    pages.iter().flat_map(|page| Node::new(page).texts(path)).collect()
}

pub fn rules(pages: &[Json]) -> [Op; 2] {
    [(INGRESS, false), (EGRESS, true)].map(|(set, is_egress)| {
        let rules = nodes(pages, "securityGroupRuleSet").into_iter();
        whole(set, rules.filter(|it| it.is_true("isEgress") == is_egress).filter_map(single_rule))
    })
}

pub fn tags(pages: &[Json], path: &str) -> Op {
    let tag = |it: Node| {
        let key = it.text("key").filter(|key| !is_aws_tag(key))?;
        Some(Member::keyed(key, it.text("value").unwrap_or_default()))
    };
    whole(TAGS, nodes(pages, path).into_iter().filter_map(tag))
}

/// A gateway's propagated routes are in no one's code.
pub fn routes(pages: &[Json]) -> Op {
    let mut routes = nodes(pages, "routeTableSet.routeSet");
    routes.retain(|it| it.text("origin").as_deref() != Some("EnableVgwRoutePropagation"));
    whole(ROUTE, as_given_to("ec2", "CreateRoute", &routes))
}

/// A table's own route, and those that an endpoint keeps in it.
pub fn comes_by_itself(set: &str, member: &Member) -> bool {
    let target = member.value.text().unwrap_or_default();
    let to_a_service = matches!(&member.item, Item::Key(key) if key.starts_with("pl-"));
    set == ROUTE && (target == "local" || to_a_service && target.starts_with("vpce-"))
}

pub fn attachments(pages: &[Json]) -> Op {
    let arns = texts(pages, "attachedPolicies.policyArn");
    whole(MANAGED_POLICIES, arns.into_iter().map(|arn| Member::keyed(arn, "")))
}

pub fn inline_policies(pages: &[Json]) -> Op {
    let policy = |page: &Json| {
        let text = |path| Node::new(page).text(path).unwrap_or_default();
        serde_json::json!({"name": text("policyName"), "policy": decoded(&text("policyDocument"))})
    };
    let policies: Vec<_> = pages.iter().map(policy).collect();
    let policies: Vec<_> = policies.iter().map(Node::new).collect();
    whole(INLINE_POLICIES, as_given_to("iam", "PutRolePolicy", &policies))
}

pub fn trust(pages: &[Json]) -> Option<Op> {
    let document = decoded(texts(pages, "role.assumeRolePolicyDocument").first()?).into();
    let value = read::policy(&[Node::new(&document)])?.into();
    Some(Op::Set { attribute: "assume_role_policy".into(), value })
}

/// IAM gives documents URL-encoded.
fn decoded(document: &str) -> String {
    match document.trim_start().starts_with('{') {
        true => document.into(),
        false => percent_decode_str(document).decode_utf8_lossy().into(),
    }
}

/// Members as the row of the call that adds them reads them.
fn as_given_to(service: &str, event: &str, nodes: &[Node]) -> Vec<Member> {
    let fields = services::row(service, event).into_iter().flat_map(|(_, row)| row.fields);
    fields.flat_map(|field| field.members(nodes).0).collect()
}

fn nodes<'a>(pages: &'a [Json], path: &str) -> Vec<Node<'a>> {
    pages.iter().flat_map(|page| Node::new(page).all(path)).collect()
}

fn whole(set: &str, members: impl IntoIterator<Item = Member>) -> Op {
    Op::Replace { set: set.into(), members: members.into_iter().collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wire(command: &str) -> Option<String> {
        let Request { action, parameters, .. } = Request::of_undo(command)?;
        Some(parameters.iter().fold(action, |all, (name, it)| format!("{all} {name}={it}")))
    }

    #[test]
    fn an_undo_becomes_the_call_that_the_cli_would_make() {
        assert_eq!(
            wire(
                r#"aws ec2 create-tags --region r --resources i-1 --tags '[{"Key":"it'\''s","Value":"[1]"}]'"#
            ),
            Some("CreateTags ResourceId.1=i-1 Tag.1.Key=it's Tag.1.Value=[1]".into())
        );
        assert_eq!(
            wire(r#"aws ec2 revoke-security-group-egress --group-id sg-1 --ip-permissions '[{"ToPort":1,"UserIdGroupPairs":[{"GroupId":"sg-2"}]}]'"#),
            Some("RevokeSecurityGroupEgress GroupId=sg-1 IpPermissions.1.ToPort=1 IpPermissions.1.Groups.1.GroupId=sg-2".into())
        );
    }

    #[test]
    fn nothing_else_is_run() {
        for command in [
            "terraform apply",
            "aws ec2 terminate-instances --instance-ids i-1",
            "aws ec2 delete-tags --resources i-1 && terraform apply",
            "aws ec2 delete-tags --resources i-1 && aws",
        ] {
            assert_eq!(wire(command), None, "{command}");
        }
    }
}

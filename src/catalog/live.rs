//! The few calls that driftwire makes itself, in the query protocol of EC2, IAM and STS, and what
//! their answers say.

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use super::node::Node;
use super::read;
use super::services::ec2::{ROUTE, single_rule};
use super::services::{self, INLINE_POLICIES, MANAGED_POLICIES};
use crate::model::{EGRESS, INGRESS, Item, Member, Op, TAGS, is_aws_tag};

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

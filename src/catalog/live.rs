//! The requests that driftwire itself sends to EC2, IAM and STS, and the parsing of their
//! responses.
//!
//! A live read gives the same [`Op`]s as a CloudTrail event, so both are compared in the same way.

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use super::node::Node;
use super::read;
use super::services::ec2::{ROUTE, single_rule};
use super::services::{self, INLINE_POLICIES, MANAGED_POLICIES};
use crate::model::{EGRESS, INGRESS, Item, Member, Op, TAGS, is_aws_tag};

/// FSx puts this tag on the route tables that it uses, and the provider leaves it out.
const FSX_TAG: (&str, &str) = ("AmazonFSx", "ManagedByAmazonFSx");

/// A request in the AWS query protocol.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub service: String,
    pub action: String,
    pub parameters: Vec<(String, String)>,
}

impl Request {
    pub fn new(service: &str, action: &str, parameters: &[(&str, &str)]) -> Self {
        let parameters = parameters.iter().map(|(name, value)| ((*name).into(), (*value).into()));
        Self { service: service.into(), action: action.into(), parameters: parameters.collect() }
    }

    pub fn is_write(&self) -> bool {
        !["Describe", "Get", "List"].iter().any(|verb| self.action.starts_with(verb))
    }
}

/// Every non-empty text at a path, in all the pages of a response.
pub fn texts(pages: &[Json], path: &str) -> Vec<String> {
    pages.iter().flat_map(|page| Node::new(page).texts(path)).collect()
}

/// A group's ingress and egress rules, from `DescribeSecurityGroupRules`.
pub fn rules(pages: &[Json]) -> [Op; 2] {
    [(INGRESS, false), (EGRESS, true)].map(|(set, is_egress)| {
        let rules = nodes(pages, "securityGroupRuleSet").into_iter();
        replace_set(
            set,
            rules.filter(|rule| rule.is_true("isEgress") == is_egress).filter_map(single_rule),
        )
    })
}

/// The tags in the list at `path`, except those that AWS manages.
pub fn tags(pages: &[Json], path: &str) -> Op {
    let member = |tag: Node| {
        let key = tag.text("key").filter(|key| !is_aws_tag(key))?;
        let value = tag.text("value").unwrap_or_default();
        ((key.as_str(), value.as_str()) != FSX_TAG).then(|| Member::keyed(key, value))
    };
    replace_set(TAGS, nodes(pages, path).into_iter().filter_map(member))
}

/// The routes of a table in `account`, from `DescribeRouteTables`. Like the provider, it leaves out
/// those that a virtual private gateway propagates, and those that VPC Lattice or FSx maintains.
pub fn routes(pages: &[Json], account: &str) -> Op {
    let mut routes = nodes(pages, "routeTableSet.routeSet");
    routes.retain(|route| {
        route.text("origin").as_deref() != Some("EnableVgwRoutePropagation")
            && route.text("gatewayId").as_deref() != Some("VpcLattice")
            && route.given("instanceOwnerId").is_none_or(|owner| owner == account)
    });
    replace_set(ROUTE, members_by_row("ec2", "CreateRoute", &routes))
}

/// Whether AWS adds this member automatically: a table's `local` route, or the route that a gateway
/// endpoint maintains in it.
pub fn is_added_by_aws(set: &str, member: &Member) -> bool {
    let target = member.value.text().unwrap_or_default();
    let to_a_service = matches!(&member.item, Item::Key(key) if key.starts_with("pl-"));
    set == ROUTE && (target == "local" || to_a_service && target.starts_with("vpce-"))
}

/// A role's managed policies, from `ListAttachedRolePolicies`.
pub fn attachments(pages: &[Json]) -> Op {
    let arns = texts(pages, "attachedPolicies.policyArn");
    replace_set(MANAGED_POLICIES, arns.into_iter().map(|arn| Member::keyed(arn, "")))
}

/// A role's inline policies. Each page is the response to one `GetRolePolicy`.
pub fn inline_policies(pages: &[Json]) -> Op {
    let policy = |page: &Json| {
        let text = |path| Node::new(page).text(path).unwrap_or_default();
        serde_json::json!({"name": text("policyName"), "policy": url_decoded(&text("policyDocument"))})
    };
    let policies: Vec<_> = pages.iter().map(policy).collect();
    let policies: Vec<_> = policies.iter().map(Node::new).collect();
    replace_set(INLINE_POLICIES, members_by_row("iam", "PutRolePolicy", &policies))
}

/// A role's trust policy, from `GetRole`.
pub fn trust_policy(pages: &[Json]) -> Option<Op> {
    let document = url_decoded(texts(pages, "role.assumeRolePolicyDocument").first()?).into();
    let value = read::policy(&[Node::new(&document)])?.into();
    Some(Op::Set { attribute: "assume_role_policy".into(), value })
}

/// Decodes a policy document, which IAM returns URL-encoded.
fn url_decoded(document: &str) -> String {
    if document.trim_start().starts_with('{') {
        document.into()
    } else {
        percent_decode_str(document).decode_utf8_lossy().into()
    }
}

/// Reads members with the row of the call that adds them, so that they match that call's events.
fn members_by_row(service: &str, event: &str, nodes: &[Node]) -> Vec<Member> {
    let fields = services::row(service, event).into_iter().flat_map(|(_, row)| row.fields);
    fields.map(|field| field.members(nodes)).flat_map(|(members, _)| members).collect()
}

fn nodes<'a>(pages: &'a [Json], path: &str) -> Vec<Node<'a>> {
    pages.iter().flat_map(|page| Node::new(page).all(path)).collect()
}

fn replace_set(set: &str, members: impl IntoIterator<Item = Member>) -> Op {
    Op::Replace { set: set.into(), members: members.into_iter().collect() }
}

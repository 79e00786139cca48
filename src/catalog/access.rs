//! Lambda permissions, network ACL entries and bucket ACLs: the three kinds of permission that are
//! neither IAM policies nor security group rules.
//!
//! The ledger stores every value as one line of text, which is also what a finding shows. Each type
//! here parses its line back into fields, so that severity does not depend on searching text.

use std::fmt;

use crate::model::{Peer, Rule};

/// A statement of a Lambda function's policy, stored as `principal=* action=lambda:InvokeFunction`.
/// A field that is not set is empty.
#[derive(Debug, Default, PartialEq)]
pub struct LambdaPermission {
    pub principal: String,
    pub action: String,
    pub source_arn: String,
    pub source_account: String,
    pub organization: String,
    pub url_auth_type: String,
}

impl LambdaPermission {
    pub fn parse(stored: &str) -> Self {
        let field = |label: &str| {
            let mut pairs = stored.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|(name, _)| *name == label).map_or("", |(_, value)| value).to_owned()
        };
        Self {
            principal: field("principal"),
            action: field("action"),
            source_arn: field("source"),
            source_account: field("account"),
            organization: field("organization"),
            url_auth_type: field("url"),
        }
    }

    /// Whether it lets anyone in, with no condition that narrows that.
    pub fn is_public(&self) -> bool {
        let conditions = [&self.source_arn, &self.source_account, &self.organization];
        self.principal == "*"
            && conditions.iter().all(|condition| condition.is_empty())
            && self.url_auth_type != "AWS_IAM"
    }
}

impl fmt::Display for LambdaPermission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = [
            ("action", &self.action),
            ("source", &self.source_arn),
            ("account", &self.source_account),
            ("organization", &self.organization),
            ("url", &self.url_auth_type),
        ];
        let present = fields.iter().filter(|(_, value)| !value.is_empty());
        let pairs: Vec<_> = present.map(|(label, value)| format!("{label}={value}")).collect();
        write!(f, "principal={} {}", self.principal, pairs.join(" "))
    }
}

/// An entry of a network ACL, stored as `allow tcp 22 from 0.0.0.0/0` under the key `rule 100`.
#[derive(Debug, PartialEq)]
pub struct NetworkAclEntry {
    /// False if it denies.
    pub allows: bool,
    pub rule: Rule,
}

impl NetworkAclEntry {
    /// `action` is `allow` or `deny`, in any case.
    pub fn new(action: &str, rule: Rule) -> Option<Self> {
        let allows = action.eq_ignore_ascii_case("allow");
        (allows || action.eq_ignore_ascii_case("deny")).then_some(Self { allows, rule })
    }

    /// The key of the entry with this rule number.
    pub fn key(number: &str) -> String {
        format!("rule {number}")
    }

    /// The rule number in a key.
    pub fn number_in(key: &str) -> Option<&str> {
        key.strip_prefix("rule ")
    }

    /// The stored line. `set` is `ingress` or `egress`.
    pub fn describe(&self, set: &str) -> String {
        format!("{} {}", if self.allows { "allow" } else { "deny" }, self.rule.describe(set))
    }

    pub fn parse(stored: &str) -> Option<Self> {
        let (action, rule) = stored.split_once(' ')?;
        let (traffic, peer) = rule.split_once(" from ").or_else(|| rule.split_once(" to "))?;
        let (protocol, from, to) = match traffic.split(' ').collect::<Vec<_>>()[..] {
            ["all", "traffic"] => ("-1", "", ""),
            ["protocol", protocol] => (protocol, "", ""),
            [icmp] => (icmp, "-1", "-1"),
            [icmp, "type", kind] => (icmp, kind, "-1"),
            [icmp, "type", kind, "code", code] => (icmp, kind, code),
            [protocol, ports] => {
                let (from, to) = ports.split_once('-').unwrap_or((ports, ports));
                (protocol, from, to)
            }
            _ => return None,
        };
        Self::new(
            action,
            Rule::new(protocol, from.parse().ok(), to.parse().ok(), Peer::parse(peer)),
        )
    }
}

/// The ACL of an S3 bucket, stored as `public-read` or as `AllUsers:READ, LogDelivery:WRITE`.
#[derive(Debug, PartialEq)]
pub enum BucketAcl<'a> {
    Canned(&'a str),
    /// Each grantee and its permission.
    Grants(Vec<(&'a str, &'a str)>),
}

impl<'a> BucketAcl<'a> {
    pub fn parse(stored: &'a str) -> Self {
        let grants: Vec<_> = stored.split(", ").filter_map(|grant| grant.split_once(':')).collect();
        if grants.is_empty() { Self::Canned(stored) } else { Self::Grants(grants) }
    }

    /// Whether it lets in everyone, or everyone with an AWS account.
    pub fn is_public(&self) -> bool {
        match self {
            Self::Canned(name) => {
                ["public-read", "public-read-write", "authenticated-read"].contains(name)
            }
            Self::Grants(grants) => grants
                .iter()
                .any(|(grantee, _)| ["AllUsers", "AuthenticatedUsers"].contains(grantee)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lambda_permission_is_public_only_for_anyone_with_no_condition() {
        for (stored, is_public) in [
            ("principal=* action=lambda:InvokeFunction", true),
            ("principal=* action=lambda:InvokeFunctionUrl url=NONE", true),
            ("principal=* action=lambda:InvokeFunctionUrl url=AWS_IAM", false),
            ("principal=* action=lambda:InvokeFunction source=arn:aws:s3:::a=b", false),
            ("principal=* action=lambda:InvokeFunction account=1 organization=o-1", false),
            ("principal=s3.amazonaws.com action=lambda:*", false),
        ] {
            let permission = LambdaPermission::parse(stored);
            assert_eq!(permission.to_string(), stored);
            assert_eq!(permission.is_public(), is_public, "{stored}");
        }
    }

    #[test]
    fn a_network_acl_entry_reads_back_as_it_was_written() {
        for (stored, is_exposed) in [
            ("allow all traffic from 0.0.0.0/0", true),
            ("allow protocol 80 from ::/0", true),
            ("allow tcp 22-80 from 0.0.0.0/0", true),
            ("allow tcp 443 from 0.0.0.0/0", false),
            ("deny udp 53 from 10.0.0.0/8", false),
            ("allow icmp from 0.0.0.0/0", false),
            ("allow icmp type 8 from 0.0.0.0/0", false),
            ("allow icmpv6 type 3 code 4 from ::/0", false),
        ] {
            let entry = NetworkAclEntry::parse(stored).unwrap();
            assert_eq!(entry.describe("ingress"), stored);
            assert_eq!(entry.rule.opens_non_web_port_to_world(), is_exposed, "{stored}");
        }
    }

    #[test]
    fn a_bucket_acl_is_public_by_its_grantee_and_not_by_a_word_in_an_address() {
        for (stored, is_public) in [
            ("authenticated-read", true),
            ("log-delivery-write", false),
            ("0a1b:READ, AllUsers:READ_ACP", true),
            ("public.relations@example.com:READ", false),
        ] {
            assert_eq!(BucketAcl::parse(stored).is_public(), is_public, "{stored}");
        }
    }
}

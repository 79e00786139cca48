//! A security group rule with one peer, in the one spelling that all others are reduced to.

use std::fmt;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::EGRESS;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rule {
    /// `tcp`, `udp`, `icmp`, `icmpv6`, another protocol's number, or `-1` for all.
    pub protocol: String,
    /// The port range, or ICMP's type and code. Other protocols have none.
    pub ports: Option<(i32, i32)>,
    pub peer: Peer,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Peer {
    Cidr(IpNet),
    PrefixList(String),
    Group(String),
    GroupName(String),
    /// The digest of a sensitive address range.
    #[serde(rename = "sealed")]
    Hashed(String),
}

impl Rule {
    pub fn new(protocol: &str, from: Option<i32>, to: Option<i32>, peer: Peer) -> Self {
        let protocol = protocol.to_ascii_lowercase();
        let protocol = match protocol.as_str() {
            "all" => "-1",
            "1" => "icmp",
            "6" => "tcp",
            "17" => "udp",
            "58" => "icmpv6",
            other => other,
        };
        let ports = match protocol {
            "tcp" | "udp" => Some((from.unwrap_or(0), to.unwrap_or(0))),
            "icmp" | "icmpv6" => Some((from.unwrap_or(-1), to.unwrap_or(-1))),
            _ => None,
        };
        Self { protocol: protocol.into(), ports, peer }
    }

    pub fn is_icmp(&self) -> bool {
        self.protocol.starts_with("icmp")
    }

    /// Whether the whole internet can reach anything but the web's two ports.
    pub fn exposes_the_host(&self) -> bool {
        self.peer.is_world()
            && !self.is_icmp()
            && !matches!(self.ports, Some((80, 80) | (443, 443)))
    }

    /// Whether this rule lets through all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let ports = match (self.ports, other.ports) {
            (Some((from, to)), Some((a, b))) if !self.is_icmp() => from <= a && b <= to,
            (ours, theirs) => ours == theirs || ours == Some((-1, -1)),
        };
        let peer = match (&self.peer, &other.peer) {
            (Peer::Cidr(ours), Peer::Cidr(theirs)) => ours.contains(theirs),
            (ours, theirs) => ours == theirs,
        };
        peer && (self.protocol == "-1" || self.protocol == other.protocol && ports)
    }

    /// The arguments of `aws_vpc_security_group_*_rule` in which the two rules differ.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = &'static str> {
        let (ours, theirs) = (self.ports.unzip(), other.ports.unzip());
        [
            ("ip_protocol", self.protocol != other.protocol),
            ("from_port", ours.0 != theirs.0),
            ("to_port", ours.1 != theirs.1),
            (self.peer.argument(), self.peer != other.peer),
        ]
        .into_iter()
        .filter_map(|(argument, differs)| differs.then_some(argument))
    }

    pub fn describe(&self, set: &str) -> String {
        let protocol = &self.protocol;
        let traffic = match self.ports {
            None if protocol == "-1" => "all traffic".into(),
            None => format!("protocol {protocol}"),
            Some((-1, _)) if self.is_icmp() => protocol.clone(),
            Some((kind, -1)) if self.is_icmp() => format!("{protocol} type {kind}"),
            Some((kind, code)) if self.is_icmp() => format!("{protocol} type {kind} code {code}"),
            Some((from, to)) if from == to => format!("{protocol} {from}"),
            Some((from, to)) => format!("{protocol} {from}-{to}"),
        };
        format!("{traffic} {} {}", if set == EGRESS { "to" } else { "from" }, self.peer)
    }
}

impl Peer {
    pub fn parse(text: &str) -> Self {
        // A group in another account is written ACCOUNT/sg-…, and its id alone is unique.
        let id = text.rsplit('/').next().unwrap_or(text);
        match text.parse::<IpNet>() {
            // AWS clears the host bits.
            Ok(cidr) => Self::Cidr(cidr.trunc()),
            Err(_) if id.starts_with("sg-") => Self::Group(id.into()),
            Err(_) if id.starts_with("pl-") => Self::PrefixList(id.into()),
            Err(_) => Self::GroupName(text.into()),
        }
    }

    pub fn argument(&self) -> &'static str {
        match self {
            Self::Cidr(IpNet::V4(_)) | Self::Hashed(_) => "cidr_ipv4",
            Self::Cidr(IpNet::V6(_)) => "cidr_ipv6",
            Self::PrefixList(_) => "prefix_list_id",
            Self::Group(_) | Self::GroupName(_) => "referenced_security_group_id",
        }
    }

    /// `0.0.0.0/0` and `::/0`, and the huge ranges that are used to slip past a check for them.
    pub fn is_world(&self) -> bool {
        matches!(self, Self::Cidr(cidr) if cidr.prefix_len() <= 4)
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cidr(cidr) => cidr.fmt(f),
            Self::PrefixList(name) | Self::Group(name) | Self::GroupName(name) => f.write_str(name),
            Self::Hashed(_) => f.write_str("(sensitive)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(protocol: &str, from: i32, to: i32, peer: &str) -> Rule {
        Rule::new(protocol, Some(from), Some(to), Peer::parse(peer))
    }

    #[test]
    fn spellings_of_one_rule_are_equal() {
        assert_eq!(rule("6", 22, 22, "10.1.2.3/8"), rule("TCP", 22, 22, "10.0.0.0/8"));
        assert_eq!(rule("-1", 0, 0, "2001:DB8:0::/32"), rule("all", -1, -1, "2001:db8::/32"));
        assert_eq!(rule("50", 0, 0, "111122223333/sg-1"), rule("50", -1, -1, "sg-1"));
        assert_eq!(
            rule("58", -1, -1, "::/0"),
            Rule::new("icmpv6", None, None, Peer::parse("::/0"))
        );
        assert_ne!(rule("icmp", 0, 0, "sg-1"), rule("icmp", -1, -1, "sg-1"));
    }

    #[test]
    fn only_the_web_ports_and_ping_are_safe_to_open() {
        for (rule, exposed) in [
            (rule("tcp", 443, 443, "0.0.0.0/0"), false),
            (rule("icmp", 8, -1, "0.0.0.0/0"), false),
            (rule("tcp", 22, 22, "10.0.0.0/8"), false),
            (rule("tcp", 80, 443, "::/0"), true),
            (rule("tcp", 22, 22, "128.0.0.0/1"), true),
            (rule("-1", 443, 443, "0.0.0.0/0"), true),
        ] {
            assert_eq!(rule.exposes_the_host(), exposed, "{rule:?}");
        }
    }

    #[test]
    fn a_wider_rule_covers_a_narrower_one() {
        let narrow = rule("tcp", 22, 22, "10.1.0.0/16");
        for wide in [rule("tcp", 0, 1024, "10.1.0.0/16"), rule("-1", 0, 0, "10.0.0.0/8")] {
            assert!(wide.covers(&narrow) && !narrow.covers(&wide));
        }
        assert!(!rule("udp", 22, 22, "10.0.0.0/8").covers(&narrow));
    }
}

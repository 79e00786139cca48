//! One name for each object, whether a call or a state gives its name, id, ARN or URL.

use crate::model::ResourceId;

/// The id of an account's one object of a kind, such as its password policy.
pub const THE_ACCOUNTS: &str = "account";

/// Services whose objects are known by one name in every region.
#[rustfmt::skip]
const GLOBAL: [&str; 9] = [
    "iam", "route53", "cloudfront", "organizations", "globalaccelerator", "shield", "budgets", "waf",
    "account",
];

/// Event sources that ARNs spell otherwise.
const SOURCES: [(&str, &str); 3] =
    [("monitoring", "cloudwatch"), ("amazonmq", "mq"), ("tagging", "tag")];

/// Kinds that calls spell out and ARNs abbreviate.
const KINDS: [(&str, &str); 2] =
    [("rds:dbinstance", "rds:db"), ("rds:dbsubnetgroup", "rds:subgrp")];

pub struct Arn<'a> {
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.strip_prefix("arn:")?.splitn(5, ':').skip(1);
        let [service, region, account, resource] = std::array::from_fn(|_| parts.next());
        Some(Self { service: service?, region: region?, account: account?, resource: resource? })
    }

    pub fn name(&self) -> ResourceId {
        let typed = self.resource.trim_start_matches('/').split_once([':', '/']);
        let (noun, id) = match (self.service, typed) {
            ("s3", _) if self.account.is_empty() => ("bucket", self.resource),
            ("sqs", _) => ("queue", self.resource),
            ("sns", None) => ("topic", self.resource),
            ("sns", Some(_)) if self.resource.contains(':') => ("subscription", self.resource),
            (_, Some(typed)) => typed,
            (_, None) => ("resource", self.resource),
        };
        let kind = format!("{}:{}", self.service, squash(noun));
        let id = match kind.as_str() {
            // These names are unique whatever their path.
            "iam:role"
            | "iam:user"
            | "iam:group"
            | "iam:policy"
            | "iam:instanceprofile"
            | "iam:servercertificate" => id.rsplit('/').next(),
            "autoscaling:autoscalinggroup" => id.split_once("autoScalingGroupName/").map(|it| it.1),
            "eks:nodegroup" => id.rsplit_once('/').map(|it| it.0),
            "logs:loggroup" => id.strip_suffix(":*"),
            "secretsmanager:secret" => {
                id.rsplit_once('-').filter(|it| it.1.len() == 6).map(|it| it.0)
            }
            _ => None,
        }
        .unwrap_or(id);
        plain(&kind, id)
    }
}

/// The object that `text` names, where it should be of this kind.
pub fn name(kind: &str, text: &str) -> ResourceId {
    Arn::parse(text).map_or_else(|| plain(kind, text), |arn| arn.name())
}

fn plain(kind: &str, id: &str) -> ResourceId {
    let kind = KINDS.iter().find(|it| it.0 == kind).map_or(kind, |it| it.1);
    let id = match kind {
        _ if kind.starts_with("ec2:") => return ResourceId::ec2(id),
        _ if kind.starts_with("rds:") => id.to_lowercase(),
        "sqs:queue" | "route53:hostedzone" => id.rsplit('/').next().unwrap_or(id).into(),
        "ssm:parameter" => id.trim_start_matches('/').into(),
        "kms:alias" => id.trim_start_matches("alias/").into(),
        "events:rule" => id.trim_start_matches("default/").into(),
        "ecs:service" if !id.contains('/') => format!("default/{id}"),
        // An alias or a version is FUNCTION/QUALIFIER.
        "lambda:function" => {
            let unscoped = id.split_once(":function:").map_or(id, |it| it.1);
            unscoped.replace(':', "/").trim_end_matches("/$LATEST").into()
        }
        _ => id.into(),
    };
    ResourceId { kind: kind.into(), id }
}

/// The objects that a key names. A key of one path may name several; a longer one names one, by
/// its parent's name and its own.
pub fn at(kind: &str, key: &[&str], texts: impl Fn(&str) -> Vec<String>) -> Vec<ResourceId> {
    match key {
        [] if kind.starts_with("ec2:") => vec![ResourceId::ec2(&kind["ec2:".len()..])],
        [] => vec![plain(kind, THE_ACCOUNTS)],
        [path] => texts(path).iter().map(|text| name(kind, text)).collect(),
        paths => {
            let parts: Vec<_> = paths.iter().filter_map(|path| texts(path).pop()).collect();
            let bare = |part: &String| Arn::parse(part).map_or(part.clone(), |arn| arn.name().id);
            let id = match &parts[..] {
                [] => return Vec::new(),
                [.., last] if last.starts_with("arn:") => last.clone(),
                _ => parts.iter().map(bare).collect::<Vec<_>>().join("/"),
            };
            vec![name(kind, &id)]
        }
    }
}

pub fn is_global(name: &ResourceId) -> bool {
    name.kind == "s3:bucket" || GLOBAL.contains(&name.service())
}

pub fn service_of(source: &str) -> &str {
    SOURCES.iter().find(|(it, _)| *it == source).map_or(source, |(_, service)| service)
}

pub fn source_of(service: &str) -> &str {
    SOURCES.iter().find(|(_, it)| *it == service).map_or(service, |(source, _)| source)
}

/// `log-group`, `log_group` and `logGroup` all give `loggroup`.
pub fn squash(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect()
}

pub fn looks_like_ec2_id(text: &str) -> bool {
    text.rsplit_once('-').is_some_and(|(prefix, number)| {
        !prefix.is_empty()
            && prefix.bytes().all(|byte| byte.is_ascii_lowercase() || b"-64".contains(&byte))
            && number.len() >= 8
            && number.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_object_gives_one_name() {
        #[rustfmt::skip]
        let spellings = [
            ("iam:role", "app", "arn:aws-cn:iam::1:role/teams/blue/app"),
            ("s3:bucket", "a.b", "arn:aws:s3:::a.b"),
            ("sqs:queue", "https://sqs.eu-west-1.amazonaws.com/1/q.fifo", "arn:aws:sqs:eu-west-1:1:q.fifo"),
            ("lambda:function", "f:$LATEST", "arn:aws:lambda:eu-west-1:1:function:f"),
            ("lambda:function", "1:function:f:live", "arn:aws:lambda:eu-west-1:1:function:f:live"),
            ("logs:loggroup", "/a/b", "arn:aws:logs:eu-west-1:1:log-group:/a/b:*"),
            ("ssm:parameter", "/a/b", "arn:aws:ssm:eu-west-1:1:parameter/a/b"),
            ("secretsmanager:secret", "a/db-master", "arn:aws:secretsmanager:eu-west-1:1:secret:a/db-master-Xy12Zq"),
            ("rds:db", "Orders", "arn:aws:rds:eu-west-1:1:db:orders"),
            ("ecs:service", "web", "arn:aws:ecs:eu-west-1:1:service/default/web"),
            ("eks:nodegroup", "c/n", "arn:aws:eks:eu-west-1:1:nodegroup/c/n/12ab"),
            ("events:rule", "default/r", "arn:aws:events:eu-west-1:1:rule/r"),
            ("route53:hostedzone", "/hostedzone/Z1", "arn:aws:route53:::hostedzone/Z1"),
            ("autoscaling:autoscalinggroup", "g", "arn:aws:autoscaling:eu-west-1:1:autoScalingGroup:12ab:autoScalingGroupName/g"),
            ("ec2:subnet", "subnet-1", "arn:aws:ec2:eu-west-1:1:subnet/subnet-1"),
        ];
        for (kind, given, arn) in spellings {
            assert_eq!(name(kind, given), name("", arn));
        }
    }
}

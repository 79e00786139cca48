//! What any resource declares, whatever its type: that its object exists, and its tags.

use super::stem;
use crate::catalog::declare::Declarer;
use crate::catalog::names::{self, Arn, THE_ACCOUNTS, looks_like_ec2_id, squash};
use crate::catalog::tags;
use crate::model::{Declaration, ResourceId, Role};
use crate::terraform::state::Resource;

/// How types begin, where that is not with their service's name. The first that fits counts.
#[rustfmt::skip]
const SERVICES: &[(&str, &str)] = &[
    ("cloudwatch_log", "logs"), ("cloudwatch_event", "events"), ("cloudwatch_query", "logs"),
    ("api_gateway", "apigateway"), ("apigatewayv2", "apigateway"), ("acmpca", "acm-pca"),
    ("accessanalyzer", "access-analyzer"), ("appautoscaling", "application-autoscaling"),
    ("bedrockagent", "bedrock"), ("cognito_identity_pool", "cognito-identity"), ("cognito", "cognito-idp"),
    ("db", "rds"), ("docdb", "rds"), ("neptune", "rds"), ("directory_service", "ds"), ("dx", "directconnect"),
    ("ecrpublic", "ecr-public"), ("efs", "elasticfilesystem"), ("elastic_beanstalk", "elasticbeanstalk"),
    ("elasticsearch", "es"), ("opensearch", "es"), ("opensearchserverless", "aoss"),
    ("lb", "elasticloadbalancing"), ("elb", "elasticloadbalancing"), ("load_balancer", "elasticloadbalancing"),
    ("emr", "elasticmapreduce"), ("emrserverless", "emr-serverless"), ("keyspaces", "cassandra"),
    ("kinesis_firehose", "firehose"), ("kinesis_video", "kinesisvideo"), ("kinesisanalyticsv2", "kinesisanalytics"),
    ("launch_configuration", "autoscaling"), ("location", "geo"), ("msk", "kafka"), ("mskconnect", "kafkaconnect"),
    ("mwaa", "airflow"), ("networkfirewall", "network-firewall"), ("prometheus", "aps"),
    ("redshiftserverless", "redshift-serverless"), ("route53_resolver", "route53resolver"), ("s3control", "s3"),
    ("service_discovery", "servicediscovery"), ("sesv2", "ses"), ("sfn", "states"), ("ssoadmin", "sso"),
    ("vpclattice", "vpc-lattice"), ("wafregional", "waf-regional"),
];

/// The first words of EC2's types.
#[rustfmt::skip]
const EC2: [&str; 20] = [
    "ami", "customer", "default", "ebs", "ec2", "egress", "eip", "flow", "instance", "internet", "key",
    "nat", "network", "placement", "route", "spot", "subnet", "verifiedaccess", "vpc", "vpn",
];

/// Types whose `arn` is that of something else.
const OTHERS_ARN: [&str; 5] = [
    "cloudwatch_event_target",
    "lakeformation_resource",
    "notifications_channel_association",
    "sns_topic_data_protection_policy",
    "sns_topic_policy",
];

/// Types whose Terraform id is a name, with the attribute that holds the EC2 id.
const EC2_IDS: [(&str, &str); 2] =
    [("key_pair", "key_pair_id"), ("placement_group", "placement_group_id")];

/// Parts of the names of types that guard access.
#[rustfmt::skip]
const GUARDS: [&str; 16] = [
    "_iam_", "_kms_key", "security_group", "network_acl", "_waf", "firewall", "_cloudtrail", "_guardduty_",
    "_securityhub_", "_config_", "_organizations_", "_ssoadmin_", "_accessanalyzer_", "_permission",
    "_resource_policy", "_access_policy",
];

/// The object of a resource that is in no table.
pub fn declaration(declarer: &Declarer) -> Option<Declaration> {
    let (resource, kind) = (declarer.resource, declarer.kind.strip_prefix("aws_")?);
    let (prefix, service) = service(kind);
    let arn = own_arn(resource);
    let arn = arn.as_deref().and_then(Arn::parse);
    if arn.as_ref().map_or(EC2.contains(&prefix), |arn| arn.service == "ec2") {
        return ec2_id(resource, kind).map(|id| primary(declarer, ResourceId::ec2(id)));
    }

    let service = arn.as_ref().map_or(service, |arn| arn.service);
    let tail = squash(Some(&kind[prefix.len()..]).filter(|it| !it.is_empty()).unwrap_or(kind));
    let by_arn = arn.map(|arn| arn.name());
    let id =
        resource.text("id").map(|id| names::name("", &id).id).or(by_arn.clone().map(|it| it.id))?;
    let by_type = names::name(&format!("{service}:{}", stem(&tail)), &id);
    // An untagged resource's ARN may be its parent's.
    let is_own = |name: &ResourceId| tags::is_taggable(resource) || tail.ends_with(name.noun());
    let mut declaration =
        primary(declarer, by_arn.clone().filter(is_own).unwrap_or(by_type.clone()));

    let by_arn = by_arn.filter(is_own);
    let mut nouns = vec![stem(&tail)];
    nouns.extend(by_arn.iter().map(|name| stem(name.noun())));
    nouns.extend(tags::is_taggable(resource).then_some("resource"));
    let ids = other_ids(declarer, &id, by_arn.as_ref());
    let alias = |noun| ids.iter().map(move |id| names::name(&format!("{service}:{noun}"), id));
    declaration.aliases =
        nouns.into_iter().flat_map(alias).filter(|it| *it != declaration.name).collect();
    // Inside its parent, the last word of a type is enough: a user pool's `user_group` is a group.
    let last = kind.rsplit('_').next().unwrap_or(kind);
    let inside = ids.iter().filter(|id| id.contains('/') && last != tail);
    declaration.aliases.extend(inside.map(|id| names::name(&format!("{service}:{last}"), id)));
    declaration.aliases.sort();
    declaration.aliases.dedup();
    Some(declaration)
}

/// A resource that is the object of this name.
pub fn primary(declarer: &Declarer, name: ResourceId) -> Declaration {
    let has_tags = !declarer.names_only && tags::is_taggable(declarer.resource);
    let tags = has_tags.then(|| tags::own(declarer));
    Declaration {
        sets: tags.into_iter().collect(),
        guards_access: !declarer.names_only && guards_access(declarer.kind),
        ..declarer.declaration(name, Role::Primary)
    }
}

pub fn guards_access(kind: &str) -> bool {
    GUARDS.iter().any(|part| kind.contains(part))
}

/// In `arn`, in an attribute named after the type such as `db_snapshot_arn`, or in `id`.
pub fn own_arn(resource: &Resource) -> Option<String> {
    let kind = resource.kind.strip_prefix("aws_").filter(|it| !OTHERS_ARN.contains(it))?;
    let arn = |attribute: &str| resource.text(attribute).filter(|text| text.starts_with("arn:"));
    let tails = [kind].into_iter().chain(kind.match_indices('_').map(|(at, _)| &kind[at + 1..]));
    let named = || {
        tails.filter(|_| tags::is_taggable(resource)).find_map(|tail| arn(&format!("{tail}_arn")))
    };
    arn("arn").or_else(named).or_else(|| arn("id"))
}

/// The part of a type's name that tells its service, and that service.
fn service(kind: &str) -> (&str, &str) {
    let begins = |prefix: &str| {
        kind.strip_prefix(prefix).is_some_and(|it| it.is_empty() || it.starts_with('_'))
    };
    let first = kind.split('_').next().unwrap_or(kind);
    SERVICES.iter().copied().find(|(prefix, _)| begins(prefix)).unwrap_or((first, first))
}

/// Many untagged types borrow their parent's id. Associations and attachments have their own.
fn ec2_id(resource: &Resource, kind: &str) -> Option<String> {
    let id = resource.text(EC2_IDS.iter().find(|it| it.0 == kind).map_or("id", |it| it.1))?;
    let is_link = looks_like_ec2_id(&id) && (id.contains("assoc-") || id.contains("attach-"));
    (tags::is_taggable(resource) || is_link).then_some(id)
}

/// All that a call may give to name the object.
fn other_ids(declarer: &Declarer, id: &str, by_arn: Option<&ResourceId>) -> Vec<String> {
    let mut ids = vec![id.to_owned()];
    ids.extend(by_arn.map(|name| name.id.clone()));
    // `stack/NAME/UUID` shows a name that is unique, and `CATALOG:DATABASE:TABLE` one inside a parent.
    let name = declarer.resource.text("name");
    ids.extend(name.filter(|name| by_arn.is_some_and(|it| it.id.starts_with(&format!("{name}/")))));
    if let [.., parent, own] = id.split([':', '/', ',', '|']).collect::<Vec<_>>()[..] {
        ids.push(format!("{parent}/{own}"));
        ids.extend((parent == "default").then(|| own.into()));
    }
    if [&declarer.account, &declarer.region].iter().any(|scope| scope.as_deref() == Some(id)) {
        ids.push(THE_ACCOUNTS.into());
    }
    ids
}

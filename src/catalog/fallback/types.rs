//! What every resource declares, whatever its type: that its object exists, and its tags.

use super::stem;
use crate::catalog::declare::Declarer;
use crate::catalog::names::{self, ACCOUNT_WIDE, Arn, bare_id, looks_like_ec2_id, squash};
use crate::catalog::{provider_calls, tags};
use crate::model::{Declaration, ResourceId, Role};
use crate::terraform::state::Resource;

/// Prefixes of Terraform types that are not their service's name, each with that service. The first
/// match is used.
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

/// The first words of the Terraform types that belong to EC2.
#[rustfmt::skip]
const EC2: [&str; 20] = [
    "ami", "customer", "default", "ebs", "ec2", "egress", "eip", "flow", "instance", "internet", "key",
    "nat", "network", "placement", "route", "spot", "subnet", "verifiedaccess", "vpc", "vpn",
];

/// Types whose `arn` attribute is the ARN of some other object.
const FOREIGN_ARN: [&str; 5] = [
    "cloudwatch_event_target",
    "lakeformation_resource",
    "notifications_channel_association",
    "sns_topic_data_protection_policy",
    "sns_topic_policy",
];

/// Types whose Terraform id is a name, with the attribute that holds the EC2 id.
const EC2_IDS: [(&str, &str); 2] =
    [("key_pair", "key_pair_id"), ("placement_group", "placement_group_id")];

/// A type controls access if its name contains one of these.
#[rustfmt::skip]
const GUARDS: [&str; 16] = [
    "_iam_", "_kms_key", "security_group", "network_acl", "_waf", "firewall", "_cloudtrail", "_guardduty_",
    "_securityhub_", "_config_", "_organizations_", "_ssoadmin_", "_accessanalyzer_", "_permission",
    "_resource_policy", "_access_policy",
];

/// The declaration of a resource whose type is in no table. If it can be tagged, it has an alias for
/// each name that a tag call may give it.
pub fn declaration(declarer: &Declarer) -> Option<Declaration> {
    let resource = declarer.resource;
    let kind = declarer.kind.strip_prefix("aws_")?;
    let (prefix, service) = service(kind);
    let arn = own_arn(resource);
    let arn = arn.as_deref().and_then(Arn::parse);
    if arn.as_ref().map_or(EC2.contains(&prefix), |arn| arn.service == "ec2") {
        let by_type =
            || Some(ResourceId { kind: format!("ec2:{}", squash(kind)), id: id_of(declarer)? });
        return Some(primary(
            declarer,
            ec2_id(resource, kind).map(ResourceId::ec2).or_else(by_type)?,
        ));
    }

    let service = arn.as_ref().map_or(service, |arn| arn.service);
    let tail = squash(Some(&kind[prefix.len()..]).filter(|rest| !rest.is_empty()).unwrap_or(kind));
    let by_arn = arn.map(|arn| arn.name());
    let id = resource
        .text("id")
        .map(|id| names::name("", &id).id)
        .or(by_arn.clone().map(|name| name.id))
        .or_else(|| id_of(declarer))?;
    let by_type = names::name(&format!("{service}:{}", stem(&tail)), &id);
    // A resource that cannot be tagged may have its parent's ARN.
    let is_own =
        |name: &ResourceId| tags::is_taggable(resource) || tail.ends_with(name.resource_type());
    let mut declaration =
        primary(declarer, by_arn.clone().filter(is_own).unwrap_or(by_type.clone()));

    if !tags::is_taggable(resource) {
        return Some(declaration);
    }
    let mut nouns = vec![stem(&tail)];
    nouns.extend(by_arn.iter().map(|name| stem(name.resource_type())));
    nouns.push("resource");
    let ids = other_ids(resource, &id, by_arn.as_ref());
    let alias = |noun| ids.iter().map(move |id| names::name(&format!("{service}:{noun}"), id));
    declaration.aliases =
        nouns.into_iter().flat_map(alias).filter(|name| *name != declaration.name).collect();
    declaration.aliases.sort();
    declaration.aliases.dedup();
    Some(declaration)
}

/// The declaration of a resource that is the object `name` itself, with its tags.
pub fn primary(declarer: &Declarer, name: ResourceId) -> Declaration {
    let has_tags = !declarer.names_only && tags::is_taggable(declarer.resource);
    let tags = has_tags.then(|| tags::own(declarer));
    Declaration {
        sets: tags.into_iter().collect(),
        guards_access: !declarer.names_only && guards_access(declarer.kind),
        ..declarer.declaration(name, Role::Primary)
    }
}

/// Whether resources of this Terraform type control access or provide a defence.
pub fn guards_access(kind: &str) -> bool {
    GUARDS.iter().any(|part| kind.contains(part))
}

/// The resource's own ARN. It may be in `arn`, in an attribute named after the type such as
/// `db_snapshot_arn`, or in `id`.
pub fn own_arn(resource: &Resource) -> Option<String> {
    let kind = resource.kind.strip_prefix("aws_").or(resource.kind.strip_prefix("awscc_"));
    let kind = kind.filter(|kind| !FOREIGN_ARN.contains(kind))?;
    let arn = |attribute: &str| resource.text(attribute).filter(|text| text.starts_with("arn:"));
    let tails =
        [kind].into_iter().chain(kind.match_indices('_').map(|(index, _)| &kind[index + 1..]));
    let named = || {
        tails.filter(|_| tags::is_taggable(resource)).find_map(|tail| arn(&format!("{tail}_arn")))
    };
    arn("arn").or_else(named).or_else(|| arn("id"))
}

/// The prefix of a type's name that identifies its service, and that service: `db` and `rds` for
/// `db_proxy`.
fn service(kind: &str) -> (&str, &str) {
    let begins = |prefix: &str| {
        kind.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    };
    let first = kind.split('_').next().unwrap_or(kind);
    SERVICES.iter().copied().find(|(prefix, _)| begins(prefix)).unwrap_or((first, first))
}

/// The resource's own EC2 id. Many types that cannot be tagged reuse their parent's id, so of those
/// only associations and attachments count.
fn ec2_id(resource: &Resource, kind: &str) -> Option<String> {
    let exception = EC2_IDS.iter().find(|(name, _)| *name == kind);
    let id = resource.text(exception.map_or("id", |(_, attribute)| attribute))?;
    let is_link = looks_like_ec2_id(&id) && (id.contains("assoc-") || id.contains("attach-"));
    (tags::is_taggable(resource) || is_link).then_some(id)
}

/// The resource's `id`. Newer types have none, and then it is made of what identifies them.
fn id_of(declarer: &Declarer) -> Option<String> {
    let resource = declarer.resource;
    resource.text("id").or_else(|| {
        let kind = provider_calls::find(declarer.kind)?;
        let is_secret = |name: &str| resource.secrets().any(|(secret, _)| secret == name);
        let attributes = kind.parameters().filter_map(|parameter| parameter.attribute);
        let values =
            attributes.filter(|name| !is_secret(name)).filter_map(|name| resource.text(name));
        let id = values.map(|text| bare_id(&text)).collect::<Vec<_>>().join("/");
        Some(match id.as_str() {
            "" if kind.is_account_wide() => ACCOUNT_WIDE.into(),
            "" => resource.address.to_string(),
            _ => id,
        })
    })
}

/// Every id by which a tag call may refer to the object.
fn other_ids(resource: &Resource, id: &str, by_arn: Option<&ResourceId>) -> Vec<String> {
    let mut ids = vec![id.to_owned()];
    ids.extend(by_arn.map(|name| name.id.clone()));
    // In an ARN such as `stack/NAME/UUID`, the name alone is enough.
    let name = resource.text("name");
    ids.extend(
        name.filter(|name| by_arn.is_some_and(|arn| arn.id.starts_with(&format!("{name}/")))),
    );
    // An id such as `CATALOG:DATABASE:TABLE` ends with a parent and a name inside it.
    if let [.., parent, own] = id.split([':', '/', ',', '|']).collect::<Vec<_>>()[..] {
        ids.push(format!("{parent}/{own}"));
        ids.extend((parent == "default").then(|| own.into()));
    }
    ids
}

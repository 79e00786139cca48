//! Links to the AWS console. Everything that comes from a record is percent-encoded.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::model::ResourceKey;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A kind or an EC2 id prefix, the path of its console page, and the fragment that precedes the id.
/// If there is no fragment, the id follows the path.
#[rustfmt::skip]
const PAGES: [(&str, &str, &str); 24] = [
    ("sg", "ec2/home", "#SecurityGroup:groupId="),
    ("i", "ec2/home", "#InstanceDetails:instanceId="),
    ("vol", "ec2/home", "#VolumeDetails:volumeId="),
    ("eni", "ec2/home", "#NetworkInterface:networkInterfaceId="),
    ("lt", "ec2/home", "#LaunchTemplateDetails:launchTemplateId="),
    ("vpc", "vpcconsole/home", "#VpcDetails:VpcId="),
    ("subnet", "vpcconsole/home", "#SubnetDetails:subnetId="),
    ("rtb", "vpcconsole/home", "#RouteTableDetails:RouteTableId="),
    ("acl", "vpcconsole/home", "#NetworkAclDetails:networkAclId="),
    ("autoscaling:autoscalinggroup", "ec2/home", "#AutoScalingGroupDetails:id="),
    ("iam:role", "iam/home", "#/roles/details/"),
    ("iam:user", "iam/home", "#/users/details/"),
    ("iam:group", "iam/home", "#/groups/details/"),
    ("s3:bucket", "s3/buckets/", ""),
    ("rds:db", "rds/home", "#database:id="),
    ("rds:cluster", "rds/home", "#database:is-cluster=true;id="),
    ("dynamodb:table", "dynamodbv2/home", "#table?name="),
    ("lambda:function", "lambda/home", "#/functions/"),
    ("eks:cluster", "eks/home", "#/clusters/"),
    ("kms:key", "kms/home", "#/kms/keys/"),
    ("route53:hostedzone", "route53/v2/hostedzones", "#ListRecordSets/"),
    ("cloudwatch:alarm", "cloudwatch/home", "#alarmsV2:alarm/"),
    ("logs:loggroup", "cloudwatch/home", "#logsV2:log-groups/log-group/"),
    ("events:rule", "events/home", "#/rules/"),
];

/// The resource's page in the console or, if none is listed, its history in CloudTrail.
pub fn resource_url(object: &ResourceKey) -> Option<String> {
    let id = encoded(&object.name.id);
    let kind = object.name.kind_or_prefix()?;
    match PAGES.iter().find(|(page_kind, ..)| *page_kind == kind) {
        Some((_, path, "")) => url(object, &format!("{path}{id}"), ""),
        Some((_, path, fragment)) => url(object, path, &format!("{fragment}{id}")),
        None => url(object, "cloudtrailv2/home", &format!("#/events?ResourceName={id}")),
    }
}

/// The event's page in the CloudTrail console.
pub fn event_url(object: &ResourceKey, event_id: &str) -> Option<String> {
    url(object, "cloudtrailv2/home", &format!("#/events/{}", encoded(event_id)))
}

/// Returns `None` if the region is unknown, or is an isolated one with no public console.
fn url(object: &ResourceKey, path: &str, fragment: &str) -> Option<String> {
    let host = match &object.region {
        region if region.is_empty() || region.contains("-iso") => return None,
        region if region.starts_with("cn-") => "amazonaws.cn",
        region if region.starts_with("us-gov-") => "amazonaws-us-gov.com",
        _ => "aws.amazon.com",
    };
    Some(format!("https://console.{host}/{path}?region={}{fragment}", encoded(&object.region)))
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ResourceId;

    #[test]
    fn special_characters_in_a_name_are_encoded() {
        let name = ResourceId { kind: "iam:role".into(), id: "a>|b) c#".into() };
        let object = ResourceKey { account: String::new(), region: "cn-north-1".into(), name };
        assert_eq!(
            resource_url(&object).unwrap(),
            "https://console.amazonaws.cn/iam/home?region=cn-north-1#/roles/details/a%3E%7Cb%29%20c%23"
        );
    }
}

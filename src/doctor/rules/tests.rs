//! Tests of which patterns are reported as matching nothing.

use super::*;

fn warnings(selectors: &str) -> Vec<String> {
    unmatchable_patterns(&Config::parse(&format!("[[ignore]]\nreason = 'x'\n{selectors}")).unwrap())
}

#[test]
fn a_pattern_that_can_match_nothing_is_reported_with_its_line() {
    for (selectors, expected) in [
        ("type = 'aws_security_groups'", "the nearest is `aws_security_group`"),
        ("type = ['aws_vpc', 'AWS::EC2::Instance']", "no such resource type"),
        ("type = 'google_*'", "no such resource type"),
        ("type = []", "`type` is an empty list"),
        ("address = 'module.vpc'", "add `.*`"),
        ("address = 'aws_instance'", "an address is written like"),
        ("address = 'aws_instance.web[blue]'", "an address is written like"),
        ("address = 'aws_instance.web.tags'", "an address is written like"),
        ("address = 'aws_instance.web.*'", "an address is written like"),
        ("address = '^aws_instance\\..*'", "the only wildcards"),
        ("address = 'sg-*'", "an address is written like"),
        ("address = 'module.a.aws_instanse.*'", "the nearest is `aws_instance`"),
        ("address = 'data.aws_ami.*'", "a data source"),
        ("address = 'aws_vpc.main'\ntype = 'aws_subnet'", "not of the rule's `type`"),
        ("attribute = 'instanceType'", "the nearest is `instance_type`"),
        ("attribute = 'metadata_options.http_token'", "`metadata_options.http_tokens`"),
        ("attribute = 'tags_all.Name'", "tags.KEY"),
        ("attribute = 'ingress'\ntag = 'Name'", "selects only tags"),
        ("attribute = 'bucket'\ntype = 'aws_instance'", "aws_instance has no such argument"),
        ("tag = 'aws:autoscaling:*'", "raise no finding"),
        ("address = 'aws_securty_group*'", "no such resource type"),
        ("attribute = 'ingress.cidr_blocks'", "a whole member"),
        ("event = 'authorize*'", "a capital letter"),
        ("actor = ''", "it is empty"),
        ("event = 'ec2:CreateTags'", "as \"CreateTags\""),
        ("event = 'create-tags'", "like CreateTags"),
        ("event = 'AuthorizeSecurityGroupIngres'", "`AuthorizeSecurityGroupIngress`"),
        ("event = 'Describe*'", "only reads"),
        ("account = '12345678901'", "12 digits"),
        ("account = '1234-5678-9012'", "12 digits"),
        ("account = 'prod*'", "12 digits"),
        ("region = 'us-east-1a'", "like eu-west-1"),
        ("region = 'us-esat-1'", "like eu-west-1"),
        ("region = 'EU-*'", "like eu-west-1"),
    ] {
        let warnings = warnings(selectors);
        assert!(
            matches!(&warnings[..], [one] if one.starts_with("line 3: ") && one.contains(expected)),
            "{selectors}: {warnings:?}"
        );
    }
}

#[test]
fn a_pattern_that_can_match_is_not_reported() {
    for selectors in [
        "type = ['aws_alb', 'aws_glue_job', 'aws_iam_*', '*_rule', '*']",
        "address = ['*', '*.web', 'mod*', 'module.*', 'module.vpc.*', 'module.a[*].aws_vpc.b']",
        "address = ['aws_*', 'aws_vpc.*', 'aws_vpc.a[?]', 'aws_vpc.a[\"b.c d\"]', '*[\"a b\"]']",
        "address = ['module.data.aws_vpc.a', 'aws_vpc.a[\"b.*\"]', 'module.a.aws_s3_*']",
        "attribute = ['tags', 'tags.a b', 'tags*Name', '*.http_tokens', 'glue_version', 'ingress']",
        "attribute = 'ingress'\ntype = 'aws_vpc_security_group_ingress_rule'",
        "attribute = 'tags'\ntag = 'Name'\ntype = 'aws_instance'",
        "event = ['AddPermission20150331v2', 'UpdateJob', 'Put*', 'driftwire scan']",
        "type = 'awscc_ec2_security_group'\naddress = ['awscc_*', 'awscc_ec2_security_group.a']",
        "event = ['CreateRule', 'DeleteVpcEndpoint']",
        "account = ['012345678901', '1234*', '12345678901?']",
        "region = ['us-gov-west-1', 'eusc-de-east-1', 'eu-*', 'ap-southeast-?']",
    ] {
        assert_eq!(warnings(selectors), [""; 0], "{selectors}");
    }
}

#[test]
fn every_catalogued_type_and_attribute_is_known() {
    let types = services::tables().flat_map(|table| table.types);
    assert_eq!(types.filter_map(|kind| type_fault(kind.name)).collect::<Vec<_>>(), [""; 0]);
    let attributes = catalogued_attributes().into_iter();
    assert_eq!(attributes.filter_map(attribute_fault).collect::<Vec<_>>(), [""; 0]);
}

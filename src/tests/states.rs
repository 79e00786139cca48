//! Builds the resources of a Terraform state, and their HCL, for tests.

use serde_json::{Value, json};

use super::calls::{arn, with};

pub fn resource(kind: &str, name: &str, attributes: Value) -> Value {
    json!({"mode": "managed", "type": kind, "name": name, "instances": [{"attributes": attributes}]})
}

/// An EC2 resource with an id, an ARN and no tags.
pub fn object(kind: &str, name: &str, id: &str, attributes: Value) -> Value {
    let arn = format!("arn:aws:ec2:us-east-1:123456789012:{name}/{id}");
    resource(kind, name, with(json!({"id": id, "arn": arn, "tags_all": {}}), attributes))
}

/// An inline TCP rule, as the state stores it.
pub fn block(port: u16, cidr: &str) -> Value {
    json!({"protocol": "tcp", "from_port": port, "to_port": port, "cidr_blocks": [cidr]})
}

/// The security group `sg-1`, with these inline rules.
pub fn group(ingress: &[Value]) -> Value {
    object("aws_security_group", "group", "sg-1", json!({"name": "web", "ingress": ingress}))
}

/// An ingress rule of `sg-1` that is a separate resource.
pub fn rule(name: &str, id: &str, port: u16, cidr: &str) -> Value {
    let rule = json!({"security_group_id": "sg-1", "ip_protocol": "tcp", "from_port": port, "to_port": port, "cidr_ipv4": cidr});
    object("aws_vpc_security_group_ingress_rule", name, id, rule)
}

/// An ingress rule of `sg-1`, as the older `aws_security_group_rule`.
pub fn legacy(name: &str, block: Value) -> Value {
    resource(
        "aws_security_group_rule",
        name,
        with(json!({"security_group_id": "sg-1", "type": "ingress"}), block),
    )
}

/// The instance `i-1`. `attributes` override its defaults.
pub fn instance(attributes: Value) -> Value {
    let defaults = json!({
        "instance_type": "small", "disable_api_termination": false, "source_dest_check": true,
        "primary_network_interface_id": "eni-1", "vpc_security_group_ids": ["sg-1"],
        "root_block_device": [{"volume_id": "vol-1", "tags": {}}],
        "tags": {"Role": "app"}, "tags_all": {"Role": "app"},
    });
    object("aws_instance", "host", "i-1", with(defaults, attributes))
}

/// The resources of a state that has only `i-1`, with this instance type.
pub fn sized(size: &str) -> [Value; 1] {
    [instance(json!({"instance_type": size}))]
}

pub fn instance_code(body: &str) -> String {
    format!("resource \"aws_instance\" \"host\" {{\ntags = {{ Role = \"app\" }}\n{body}\n}}\n")
}

pub fn group_code(inline: &[(u16, &str)]) -> String {
    let block = |(port, cidr): &(u16, &str)| {
        format!(
            "ingress {{\nprotocol = \"tcp\"\nfrom_port = {port}\nto_port = {port}\ncidr_blocks = [\"{cidr}\"]\n}}\n"
        )
    };
    format!(
        "resource \"aws_security_group\" \"group\" {{\n{}}}\n",
        inline.iter().map(block).collect::<String>()
    )
}

/// A group with an inline rule for each port in a root variable that has this default.
pub fn group_code_with_variable(default: &str) -> String {
    let rule = "protocol = \"tcp\"\nfrom_port = ingress.value\nto_port = ingress.value\ncidr_blocks = [\"10.0.0.0/8\"]";
    format!(
        "variable ports {{ default = {default} }}\nresource aws_security_group group {{\n\
         dynamic ingress {{\nfor_each = var.ports\ncontent {{\n{rule}\n}}\n}}\n}}\n"
    )
}

pub fn rule_code(name: &str, port: u16, cidr: &str) -> String {
    let body = format!(
        "ip_protocol = \"tcp\"\nfrom_port = {port}\nto_port = {port}\ncidr_ipv4 = \"{cidr}\""
    );
    format!("resource \"aws_vpc_security_group_ingress_rule\" \"{name}\" {{\n{body}\n}}\n")
}

/// A taggable resource with this id and ARN. Its name is the last word of its type, as in
/// `aws_iam_role.role`.
pub fn taggable(kind: &str, id: &str, arn: String, attributes: Value) -> Value {
    let name = kind.rsplit('_').next().unwrap();
    resource(kind, name, with(json!({"id": id, "arn": arn, "tags_all": {}}), attributes))
}

pub fn log_group(attributes: Value) -> Value {
    let defaults = json!({"name": "app", "retention_in_days": 30});
    taggable(
        "aws_cloudwatch_log_group",
        "app",
        arn("logs", "log-group:app"),
        with(defaults, attributes),
    )
}

pub fn role() -> Value {
    taggable("aws_iam_role", "app", "arn:aws:iam::123456789012:role/team/app".into(), json!({}))
}

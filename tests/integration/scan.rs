//! `driftwire scan` and `findings undo --execute`, on objects in the emulator.

use serde_json::{Value, json};

use crate::moto::{call, element};
use crate::run::{FRIDAY, Folder, Run, lines};

const TRUST: &str = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"ec2.amazonaws.com"}}]}"#;
const READ: &str = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]}"#;

/// A group, a route table and a role, each as its state has it.
struct Estate {
    folder: Folder,
    role: &'static str,
    group: String,
    table: String,
    gateway: String,
    policy: String,
}

impl Estate {
    fn new(role: &'static str) -> Self {
        let ec2 = |words: &str, name| element(&call("ec2", words), name);
        let vpc = ec2("CreateVpc CidrBlock=10.0.0.0/16", "vpcId");
        let group = ec2(
            &format!("CreateSecurityGroup GroupName=a GroupDescription=a VpcId={vpc}"),
            "groupId",
        );
        let table = ec2(&format!("CreateRouteTable VpcId={vpc}"), "routeTableId");
        let gateway = ec2("CreateInternetGateway", "internetGatewayId");
        call("iam", &format!("CreateRole RoleName={role} AssumeRolePolicyDocument={TRUST}"));
        call(
            "iam",
            &format!("PutRolePolicy RoleName={role} PolicyName=read PolicyDocument={READ}"),
        );
        let policy = element(
            &call("iam", &format!("CreatePolicy PolicyName={role} PolicyDocument={READ}")),
            "Arn",
        );
        call("iam", &format!("AttachRolePolicy RoleName={role} PolicyArn={policy}"));
        call("ec2", &format!("CreateTags ResourceId.1={group} Tag.1.Key=Team Tag.1.Value=web"));

        let arn = |id: &str| format!("arn:aws:ec2:us-east-1:123456789012:{id}");
        let rule = |protocol, port, cidr| json!([{"protocol": protocol, "from_port": port, "to_port": port, "cidr_blocks": [cidr]}]);
        let resource = |kind, attributes: Value| json!({"mode": "managed", "type": kind, "name": "it", "instances": [{"attributes": attributes}]});
        let resources = [
            resource(
                "aws_security_group",
                json!({"id": group, "arn": arn(&format!("security-group/{group}")), "tags_all": {"Team": "web"},
                "ingress": rule("tcp", 22, "10.0.0.0/8"), "egress": rule("-1", 0, "0.0.0.0/0")}),
            ),
            resource(
                "aws_route_table",
                json!({"id": table, "arn": arn(&format!("route-table/{table}")), "route": [], "tags_all": {}}),
            ),
            resource(
                "aws_iam_role",
                json!({"id": role, "arn": format!("arn:aws:iam::123456789012:role/{role}"), "assume_role_policy": TRUST, "tags_all": {}}),
            ),
            resource("aws_iam_role_policy", json!({"role": role, "name": "read", "policy": READ})),
            resource("aws_iam_role_policy_attachment", json!({"role": role, "policy_arn": policy})),
        ];
        let folder = Folder::new();
        folder.write(
            "s.tfstate",
            json!({"version": 4, "lineage": role, "resources": resources}).to_string(),
        );
        let estate = Self { folder, role, group, table, gateway, policy };
        estate.rule("Authorize", 22, "10.0.0.0/8");
        estate
    }

    fn rule(&self, verb: &str, port: u16, cidr: &str) -> String {
        let fields = [
            ("IpProtocol", "tcp"),
            ("FromPort", &port.to_string()),
            ("ToPort", &port.to_string()),
            ("IpRanges.1.CidrIp", cidr),
        ];
        let fields =
            fields.map(|(name, value)| format!("IpPermissions.1.{name}={value}")).join(" ");
        call("ec2", &format!("{verb}SecurityGroupIngress GroupId={} {fields}", self.group))
    }

    fn scan(&self) -> Run {
        self.folder.run("scan --state s.tfstate --ledger db --format json")
    }

    /// The id of each open finding, and the finding in brief.
    fn open(&self) -> Vec<(String, String)> {
        let text = |it: &Value, key: &str| it[key].as_str().unwrap_or("_").to_owned();
        let brief = |it: &Value| {
            (text(it, "id"), ["severity", "kind", "attribute"].map(|key| text(it, key)).join(" "))
        };
        lines(&self.scan().stdout).iter().filter(|it| it["status"] == "open").map(brief).collect()
    }

    fn briefs(&self) -> Vec<String> {
        let mut briefs: Vec<_> = self.open().into_iter().map(|it| it.1).collect();
        briefs.sort();
        briefs
    }

    fn undo(&self, id: &str, answer: &str) -> Run {
        self.folder.pipe(&format!("findings undo {id} --execute --ledger db"), answer.as_bytes())
    }
}

#[test]
fn it_finds_what_differs_and_nothing_else_and_again_leaves_no_trace() {
    let estate = Estate::new("scanned");
    let Estate { table, gateway, role, .. } = &estate;
    estate.scan().says(0, "3 live objects against 1 state: 0 findings");

    estate.rule("Authorize", 8080, "0.0.0.0/0");
    estate.rule("Revoke", 22, "10.0.0.0/8");
    call(
        "ec2",
        &format!(
            "CreateRoute RouteTableId={table} DestinationCidrBlock=0.0.0.0/0 GatewayId={gateway}"
        ),
    );
    call(
        "iam",
        &format!(
            "PutRolePolicy RoleName={role} PolicyName=read PolicyDocument={}",
            READ.replace("s3:GetObject", "*")
        ),
    );
    call(
        "iam",
        &format!(
            "UpdateAssumeRolePolicy RoleName={role} PolicyDocument={}",
            TRUST.replace(r#""Service":"ec2.amazonaws.com""#, r#""AWS":"*""#)
        ),
    );
    let first = estate.scan();
    assert_eq!(
        estate.briefs(),
        [
            "critical added ingress",
            "critical changed assume_role_policy",
            "critical changed policy",
            "high added route",
            "medium removed ingress"
        ]
    );
    assert_eq!(estate.scan().says(2, "5 open").stdout, first.stdout);

    estate.rule("Revoke", 8080, "0.0.0.0/0");
    call("ec2", &format!("DeleteRouteTable RouteTableId={table}"));
    assert_eq!(
        estate.briefs(),
        [
            "critical changed assume_role_policy",
            "critical changed policy",
            "high deleted _",
            "medium removed ingress"
        ]
    );
}

#[test]
fn a_call_that_is_in_the_ledger_keeps_its_author() {
    let estate = Estate::new("credited");
    let id = element(&estate.rule("Authorize", 8080, "0.0.0.0/0"), "securityGroupRuleId");
    let mut record = lines(FRIDAY).remove(0)["detail"].take();
    record["requestParameters"]["groupId"] = estate.group.clone().into();
    record["responseElements"]["securityGroupRuleSet"]["items"][0]["securityGroupRuleId"] =
        id.into();
    estate.folder.write("event.json", record.to_string());
    let replayed =
        estate.folder.run("replay --state s.tfstate --ledger db --format json event.json");
    assert_eq!(estate.scan().says(2, "1 open").stdout, replayed.stdout);
}

#[test]
fn another_accounts_objects_are_not_looked_for_in_this_one() {
    let estate = Estate::new("elsewhere");
    let state = std::fs::read_to_string(estate.folder.path("s.tfstate")).unwrap();
    estate.folder.write("s.tfstate", state.replace("123456789012", "222222222222"));
    estate.scan().says(1, "account 222222222222: 3 objects not read").says(1, "0 findings");
}

#[test]
fn execute_puts_back_rules_tags_and_attachments() {
    let estate = Estate::new("undone");
    let Estate { group, role, policy, .. } = &estate;
    estate.rule("Authorize", 8080, "0.0.0.0/0");
    estate.rule("Revoke", 22, "10.0.0.0/8");
    call(
        "ec2",
        &format!(
            "CreateTags ResourceId.1={group} Tag.1.Key=Team Tag.1.Value=ops Tag.2.Key=a'&$(b) Tag.2.Value=c"
        ),
    );
    call("iam", &format!("DetachRolePolicy RoleName={role} PolicyArn={policy}"));
    let other = element(
        &call("iam", &format!("CreatePolicy PolicyName=other PolicyDocument={READ}")),
        "Arn",
    );
    call("iam", &format!("AttachRolePolicy RoleName={role} PolicyArn={other}"));
    let open = estate.open();
    assert_eq!(open.len(), 6);

    for refusal in ["", "n\n"] {
        estate.undo(&open[0].0, refusal).says(1, "not confirmed, so nothing was changed");
    }
    assert_eq!(estate.open(), open);
    for (id, _) in &open {
        estate.undo(id, "y\n").says(0, "is undone");
    }
    estate.folder.run("findings list --ledger db").says(0, "0 of 6 findings");
    estate.folder.run("scan --state s.tfstate --format json").says(0, "0 findings");

    estate.rule("Authorize", 8080, "0.0.0.0/0");
    assert_eq!(estate.open(), open[..1]);
}

#[test]
fn execute_refuses_what_has_moved_on() {
    let estate = Estate::new("moved");
    let tag = |value| {
        call(
            "ec2",
            &format!("CreateTags ResourceId.1={} Tag.1.Key=Team Tag.1.Value={value}", estate.group),
        )
    };
    tag("ops");
    estate.rule("Authorize", 8080, "0.0.0.0/0");
    let open = estate.open();
    tag("data");
    estate.rule("Revoke", 8080, "0.0.0.0/0");
    estate.rule("Authorize", 8080, "0.0.0.0/0");
    for (id, _) in &open {
        estate.undo(id, "y\n").says(1, "has moved on");
    }
    assert_eq!(estate.briefs(), ["critical added ingress", "low changed tags.Team"]);
}

//! `driftwire scan` and `findings undo --execute`, on resources in the emulator.

use serde_json::{Value, json};

use crate::moto::{call, element};
use crate::run::{FRIDAY, Folder, Run, lines};

const TRUST_POLICY: &str = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"ec2.amazonaws.com"}}]}"#;
const READ_POLICY: &str = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]}"#;

/// A security group, a route table and a role in the emulator, and a state that matches them.
struct Fixture {
    folder: Folder,
    role: &'static str,
    group: String,
    table: String,
    gateway: String,
    policy: String,
}

impl Fixture {
    fn new(role: &'static str) -> Self {
        let ec2 = |words: &str, name| element(&call("ec2", words), name);
        let vpc = ec2("CreateVpc CidrBlock=10.0.0.0/16", "vpcId");
        let group = ec2(
            &format!("CreateSecurityGroup GroupName=a GroupDescription=a VpcId={vpc}"),
            "groupId",
        );
        let table = ec2(&format!("CreateRouteTable VpcId={vpc}"), "routeTableId");
        let gateway = ec2("CreateInternetGateway", "internetGatewayId");
        call("iam", &format!("CreateRole RoleName={role} AssumeRolePolicyDocument={TRUST_POLICY}"));
        call(
            "iam",
            &format!("PutRolePolicy RoleName={role} PolicyName=read PolicyDocument={READ_POLICY}"),
        );
        let policy = element(
            &call("iam", &format!("CreatePolicy PolicyName={role} PolicyDocument={READ_POLICY}")),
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
                json!({"id": role, "arn": format!("arn:aws:iam::123456789012:role/{role}"), "assume_role_policy": TRUST_POLICY, "tags_all": {}}),
            ),
            resource(
                "aws_iam_role_policy",
                json!({"role": role, "name": "read", "policy": READ_POLICY}),
            ),
            resource("aws_iam_role_policy_attachment", json!({"role": role, "policy_arn": policy})),
        ];
        let folder = Folder::new();
        folder.write(
            "s.tfstate",
            json!({"version": 4, "lineage": role, "resources": resources}).to_string(),
        );
        let fixture = Self { folder, role, group, table, gateway, policy };
        fixture.rule("Authorize", 22, "10.0.0.0/8");
        fixture
    }

    /// Adds or removes an ingress rule. `verb` is `Authorize` or `Revoke`.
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

    /// Scans, and returns each open finding's id and a summary such as "high added route".
    fn open(&self) -> Vec<(String, String)> {
        let text = |finding: &Value, key: &str| finding[key].as_str().unwrap_or("_").to_owned();
        let summarize = |finding: &Value| {
            (
                text(finding, "id"),
                ["severity", "kind", "attribute"].map(|key| text(finding, key)).join(" "),
            )
        };
        lines(&self.scan().stdout)
            .iter()
            .filter(|finding| finding["status"] == "open")
            .map(summarize)
            .collect()
    }

    /// Scans, and returns the sorted summaries of the open findings.
    fn summaries(&self) -> Vec<String> {
        let mut summaries: Vec<_> = self.open().into_iter().map(|(_, summary)| summary).collect();
        summaries.sort();
        summaries
    }

    /// Runs `findings undo --execute`, and gives `answer` at its prompt.
    fn undo(&self, id: &str, answer: &str) -> Run {
        self.folder.pipe(&format!("findings undo {id} --execute --ledger db"), answer.as_bytes())
    }
}

#[test]
fn a_scan_finds_only_what_differs_and_repeating_it_changes_nothing() {
    let fixture = Fixture::new("scanned");
    let Fixture { table, gateway, role, .. } = &fixture;
    fixture.scan().says(0, "3 live objects against 1 state: 0 findings");

    fixture.rule("Authorize", 8080, "0.0.0.0/0");
    fixture.rule("Revoke", 22, "10.0.0.0/8");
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
            READ_POLICY.replace("s3:GetObject", "*")
        ),
    );
    call(
        "iam",
        &format!(
            "UpdateAssumeRolePolicy RoleName={role} PolicyDocument={}",
            TRUST_POLICY.replace(r#""Service":"ec2.amazonaws.com""#, r#""AWS":"*""#)
        ),
    );
    let first = fixture.scan();
    assert_eq!(
        fixture.summaries(),
        [
            "critical added ingress",
            "critical changed assume_role_policy",
            "critical changed policy",
            "high added route",
            "medium removed ingress"
        ]
    );
    assert_eq!(fixture.scan().says(2, "5 open").stdout, first.stdout);

    fixture.rule("Revoke", 8080, "0.0.0.0/0");
    call("ec2", &format!("DeleteRouteTable RouteTableId={table}"));
    assert_eq!(
        fixture.summaries(),
        [
            "critical changed assume_role_policy",
            "critical changed policy",
            "high deleted _",
            "medium removed ingress"
        ]
    );
}

#[test]
fn a_scan_keeps_the_actor_of_a_finding_in_the_ledger() {
    let fixture = Fixture::new("credited");
    let id = element(&fixture.rule("Authorize", 8080, "0.0.0.0/0"), "securityGroupRuleId");
    let mut record = lines(FRIDAY).remove(0)["detail"].take();
    record["requestParameters"]["groupId"] = fixture.group.clone().into();
    record["responseElements"]["securityGroupRuleSet"]["items"][0]["securityGroupRuleId"] =
        id.into();
    fixture.folder.write("event.json", record.to_string());
    let replayed =
        fixture.folder.run("replay --state s.tfstate --ledger db --format json event.json");
    assert_eq!(fixture.scan().says(2, "1 open").stdout, replayed.stdout);
}

#[test]
fn another_accounts_resources_are_not_looked_for_in_this_one() {
    let fixture = Fixture::new("elsewhere");
    let state = std::fs::read_to_string(fixture.folder.path("s.tfstate")).unwrap();
    fixture.folder.write("s.tfstate", state.replace("123456789012", "222222222222"));
    fixture.scan().says(1, "account 222222222222: 3 objects not read").says(1, "0 findings");
}

#[test]
fn execute_puts_back_rules_tags_and_attachments() {
    let fixture = Fixture::new("undone");
    let Fixture { group, role, policy, .. } = &fixture;
    fixture.rule("Authorize", 8080, "0.0.0.0/0");
    fixture.rule("Revoke", 22, "10.0.0.0/8");
    call(
        "ec2",
        &format!(
            "CreateTags ResourceId.1={group} Tag.1.Key=Team Tag.1.Value=ops Tag.2.Key=a'&$(b) Tag.2.Value=c"
        ),
    );
    call("iam", &format!("DetachRolePolicy RoleName={role} PolicyArn={policy}"));
    let other = element(
        &call("iam", &format!("CreatePolicy PolicyName=other PolicyDocument={READ_POLICY}")),
        "Arn",
    );
    call("iam", &format!("AttachRolePolicy RoleName={role} PolicyArn={other}"));
    let open = fixture.open();
    assert_eq!(open.len(), 6);

    let (first_id, _) = &open[0];
    for refusal in ["", "n\n"] {
        fixture.undo(first_id, refusal).says(1, "not confirmed, so nothing was changed");
    }
    assert_eq!(fixture.open(), open);
    for (id, _) in &open {
        fixture.undo(id, "y\n").says(0, "is undone");
    }
    fixture.folder.run("findings list --ledger db").says(0, "0 of 6 findings");
    fixture.folder.run("scan --state s.tfstate --format json").says(0, "0 findings");

    fixture.rule("Authorize", 8080, "0.0.0.0/0");
    assert_eq!(fixture.open(), open[..1]);
}

#[test]
fn execute_refuses_if_the_live_value_has_changed_again() {
    let fixture = Fixture::new("moved");
    let tag = |value| {
        call(
            "ec2",
            &format!(
                "CreateTags ResourceId.1={} Tag.1.Key=Team Tag.1.Value={value}",
                fixture.group
            ),
        )
    };
    tag("ops");
    fixture.rule("Authorize", 8080, "0.0.0.0/0");
    let open = fixture.open();
    tag("data");
    fixture.rule("Revoke", 8080, "0.0.0.0/0");
    fixture.rule("Authorize", 8080, "0.0.0.0/0");
    for (id, _) in &open {
        fixture.undo(id, "y\n").says(1, "has moved on");
    }
    assert_eq!(fixture.summaries(), ["critical added ingress", "low changed tags.Team"]);
}

//! The fallback, which handles the calls and resource types that are not in the catalogue.

use serde_json::{Value, json};

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

fn world() -> World {
    let state = [
        taggable("aws_glue_job", "etl", arn("glue", "job/etl"), json!({"name": "etl"})),
        taggable("aws_glue_crawler", "etl", arn("glue", "crawler/etl"), json!({"name": "etl"})),
        taggable(
            "aws_glue_catalog_database",
            "123456789012:sales",
            arn("glue", "database/sales"),
            json!({}),
        ),
        resource(
            "aws_glue_data_catalog_encryption_settings",
            "settings",
            json!({"id": "123456789012"}),
        ),
        taggable("aws_sfn_state_machine", &machine(), machine(), json!({"tags_all": {"Key": "a"}})),
        taggable("aws_cognito_user_pool", "p1", arn("cognito-idp", "userpool/p1"), json!({})),
        resource("aws_cognito_user_pool_client", "client", json!({"id": "c1"})),
        taggable(
            "aws_efs_file_system",
            "fs-1",
            arn("elasticfilesystem", "file-system/fs-1"),
            json!({}),
        ),
        resource("aws_efs_backup_policy", "policy", json!({"id": "fs-1"})),
        taggable("aws_db_parameter_group", "p", arn("rds", "pg:p"), json!({})),
        taggable("aws_ssm_document", "doc", arn("ssm", "document/doc"), json!({})),
        taggable(
            "aws_eks_addon",
            "main:dns",
            arn("eks", "addon/main/dns/12ab"),
            json!({"cluster_name": "main", "addon_name": "dns"}),
        ),
        taggable("aws_kms_key", "k1", arn("kms", "key/k1"), json!({})),
        taggable("aws_db_instance", "db-1", arn("rds", "db:orders"), json!({})),
        resource(
            "aws_eks_node_group",
            "nodes",
            json!({"cluster_name": "main", "node_group_name": "a"}),
        ),
        role(),
    ];
    World::new(&state, "")
}

fn machine() -> String {
    arn("states", "stateMachine:flow")
}

/// Sends one call, and returns the resource and the kind of each finding on a managed resource.
fn hits(name: &str, request: Value) -> Vec<String> {
    let findings = world().send(&[api(1, name, request)]).unresolved().into_iter();
    let managed = findings.filter(|line| !line.starts_with('_'));
    managed.map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_write_touches_or_deletes_the_resource_that_it_is_about() {
    #[rustfmt::skip]
    let calls = [
        ("glue:UpdateJob", json!({"jobName": "etl", "jobUpdate": {"role": "app"}}), "job: touched"),
        ("glue:DeleteJob", json!({"jobName": "etl"}), "job: deleted"),
        ("glue:DeleteCrawler", json!({"name": "etl"}), "crawler: deleted"),
        ("glue:UpdateCrawler", json!({"name": "etl", "databaseName": "sales"}), "crawler: touched"),
        ("glue:UpdateCrawlerSchedule", json!({"crawlerName": "etl"}), "crawler: touched"),
        ("glue:UpdateDatabase", json!({"name": "sales", "catalogId": "123456789012"}), "database: touched"),
        ("glue:PutDataCatalogEncryptionSettings", json!({"dataCatalogEncryptionSettings": {}}), "settings: touched"),
        ("states:UpdateStateMachine", json!({"stateMachineArn": machine(), "roleArn": "arn:aws:iam::123456789012:role/team/app"}), "machine: touched"),
        ("states:DeleteStateMachine", json!({"stateMachineArn": machine()}), "machine: deleted"),
        ("cognito-idp:UpdateUserPoolClient", json!({"userPoolId": "p1", "clientId": "c1"}), "client: touched"),
        ("cognito-idp:DeleteUserPoolClient", json!({"userPoolId": "p1", "clientId": "stray"}), "pool: touched"),
        ("cognito-idp:CreateUserPoolClient", json!({"userPoolId": "p1", "clientName": "new"}), "pool: touched"),
        ("elasticfilesystem:PutBackupPolicy", json!({"fileSystemId": "fs-1"}), "policy: touched"),
        ("elasticfilesystem:DeleteFileSystemPolicy", json!({"fileSystemId": "fs-1"}), "system: touched"),
        ("rds:ModifyDBParameterGroup", json!({"dBParameterGroupName": "p"}), "group: touched"),
        ("rds:AddRoleToDBInstance", json!({"dBInstanceIdentifier": "orders"}), "instance: touched"),
        ("eks:UpdateNodegroupVersion", json!({"clusterName": "main", "nodegroupName": "a"}), "nodes: touched"),
        ("ssm:DeleteDocument", json!({"name": "doc", "documentVersion": "2"}), "document: touched"),
        ("eks:DeleteAddon", json!({"clusterName": "main", "addonName": "dns"}), "addon: deleted"),
        ("kms:CreateGrant", json!({"keyId": "k1", "granteePrincipal": "arn:aws:iam::111122223333:root"}), "key: touched"),
    ];
    for (name, request, hit) in calls {
        assert_eq!(hits(name, request), [hit], "{name}");
    }
}

#[test]
fn referring_to_a_resource_or_running_it_is_not_touching_it() {
    #[rustfmt::skip]
    let calls = [
        ("glue:StartJobRun", json!({"jobName": "etl"})),
        ("glue:CreateTable", json!({"databaseName": "sales", "tableInput": {"name": "t"}})),
        ("glue:UpdateCrawler", json!({"name": "another", "databaseName": "sales"})),
        ("glue:DeleteTrigger", json!({"name": "etl"})),
        ("athena:DeleteJob", json!({"jobName": "etl"})),
        ("states:StartExecution", json!({"stateMachineArn": machine()})),
        ("sts:AssumeRole", json!({"roleArn": "arn:aws:iam::123456789012:role/team/app"})),
        ("cognito-idp:AdminCreateUser", json!({"userPoolId": "p1", "username": "someone"})),
        ("rds:CreateDBInstanceReadReplica", json!({"dBInstanceIdentifier": "r", "dBParameterGroupName": "p"})),
        ("rds:CreateDBSnapshot", json!({"dBInstanceIdentifier": "orders", "dBSnapshotIdentifier": "s"})),
        ("rds:RestoreDBInstanceToPointInTime", json!({"sourceDBInstanceIdentifier": "orders", "targetDBInstanceIdentifier": "t", "dBParameterGroupName": "p"})),
        ("eks:DeleteAddon", json!({"clusterName": "another", "addonName": "dns"})),
        ("kms:CreateGrant", json!({"keyId": "k1", "granteePrincipal": "arn:aws:iam::123456789012:root"})),
    ];
    for (name, request) in calls {
        assert_eq!(hits(name, request), [""; 0], "{name}");
    }
}

#[test]
fn tags_are_compared_in_every_spelling() {
    let changed = "machine: changed tags.Key a > b; open low reverts";
    let removed = "machine: removed tags.Key a > _; open low reverts";
    #[rustfmt::skip]
    let calls = [
        ("states:TagResource", json!({"tags": [{"key": "Key", "value": "b"}]}), changed),
        ("states:TagResource", json!({"tags": {"Key": "b", "aws:x": "y"}}), changed),
        ("states:TagResource", json!({"tags": {"items": [{"key": "Key", "value": "b"}]}}), changed),
        ("states:AddTags", json!({"tagList": [{"tagKey": "Key", "tagValue": "b"}]}), changed),
        ("states:UpdateTagsForResource", json!({"tagsToAdd": [], "tagsToRemove": ["Key"]}), removed),
        ("states:UntagResource", json!({"tagKeys": "Key"}), removed),
        ("states:UntagResource", json!({"tags": [{"key": "Key"}]}), removed),
        ("tagging:TagResources", json!({"resourceARNList": [machine()], "tags": {"Key": "b"}}), changed),
        ("states:TagResource", json!({"tags": "HIDDEN_DUE_TO_SECURITY_REASONS"}), "machine: touched tags _ > _; open low unknown"),
    ];
    for (name, request, finding) in calls {
        let request = with(request, json!({"resourceArn": machine()}));
        world().send(&[api(1, name, request)]).expect(&[finding]);
    }
    let by_id = json!({"resourceId": "fs-1", "tags": [{"key": "a", "value": "b"}]});
    assert_eq!(hits("elasticfilesystem:TagResource", by_id), ["system: added"]);
}

#[test]
fn a_call_that_came_before_its_state_is_judged_again() {
    let mut world = World::new(&[], "").at(1);
    world.send(&[api(1, "rds:ModifyDBParameterGroup", json!({"dBParameterGroupName": "p"}))]);
    world.write(
        "main",
        &[taggable("aws_db_parameter_group", "p", arn("rds", "pg:p"), json!({}))],
        "",
    );
    world.expect(&["group: touched _ _ > _; open low unknown"]);
}

#[test]
fn nothing_but_identifiers_is_stored() {
    let request = json!({"jobName": "etl", "password": "hunter2", "webhookUrl": "https://example.com/hunter2"});
    assert!(
        !world().send(&[api(1, "glue:UpdateJob", request)]).stored().concat().contains("hunter2")
    );
}

#[test]
fn an_unknown_parameter_of_a_catalogued_call_touches_its_resource() {
    let request = json!({"logGroupName": "app", "retentionInDays": 30, "invented": 1});
    World::new(&[log_group(json!({}))], "")
        .send(&[api(1, "logs:PutRetentionPolicy", request)])
        .expect(&["group: touched _ _ > _; open low unknown"]);
}

#[test]
fn a_listener_made_by_hand_is_a_child_of_its_load_balancer_until_it_is_deleted() {
    let balancer = arn("elasticloadbalancing", "loadbalancer/app/web/1a");
    let listener = arn("elasticloadbalancing", "listener/app/web/1a/2b");
    let world = World::new(&[taggable("aws_lb", &balancer, balancer.clone(), json!({}))], "");
    let mut create = api(
        1,
        "elasticloadbalancing:CreateListener",
        json!({"loadBalancerArn": balancer, "port": 80}),
    );
    create["responseElements"] = json!({"listeners": [{"listenerArn": listener}]});
    let edit =
        api(2, "elasticloadbalancing:ModifyListener", json!({"listenerArn": listener, "port": 81}));
    world.send(&[create]).send(&[edit]).expect(&["lb: touched _ _ > _; open low blind"]);
    world
        .send(&[api(3, "elasticloadbalancing:DeleteListener", json!({"listenerArn": listener}))])
        .expect(&[]);
}

#[test]
fn a_resource_is_found_however_the_call_and_the_state_name_it() {
    let table = json!({"id": "123456789012:sales:t", "database_name": "sales", "name": "t"});
    let response =
        json!({"id": "aggr-a1-DEFAULT_5XX", "rest_api_id": "a1", "response_type": "DEFAULT_5XX"});
    #[rustfmt::skip]
    let cases = [
        ("aws_backup_selection", json!({"id": "s1", "plan_id": "p1"}), "backup:DeleteBackupSelection", json!({"backupPlanId": "p1", "selectionId": "s1"}), "deleted"),
        ("aws_batch_compute_environment", json!({"id": "jobs", "name": "jobs"}), "batch:UpdateComputeEnvironment", json!({"computeEnvironment": "jobs"}), "touched"),
        ("aws_glue_catalog_table", table, "glue:BatchDeleteTable", json!({"databaseName": "sales", "tablesToDelete": ["s", "t"]}), "deleted"),
        ("aws_api_gateway_gateway_response", response, "apigateway:UpdateGatewayResponse", json!({"restApiId": "a1", "responseType": "DEFAULT_5XX"}), "touched"),
        ("aws_securityhub_account", json!({"id": "123456789012"}), "securityhub:DisableSecurityHub", json!({}), "deleted"),
    ];
    for (kind, attributes, call, request, wanted) in cases {
        let world = World::new(&[resource(kind, "it", attributes)], "");
        let findings = world.send(&[api(1, call, request)]).unresolved();
        assert_eq!(findings.len(), 1, "{call}");
        assert!(findings[0].starts_with(&format!("it: {wanted}")), "{call}: {findings:?}");
    }
}

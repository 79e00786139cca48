//! IAM: roles, users and groups, and the many homes of their policies.

use serde_json::Value as Json;

use super::prelude::*;
pub use crate::model::MANAGED_POLICIES;
use crate::model::{DeclaredAs, Policy, Reason, ResourceId, Role, Set};

pub const INLINE_POLICIES: &str = "inline_policy";
pub const USERS: &str = "users";
pub const GROUPS: &str = "groups";

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "iam:role",
        key: &["roleName"],
        types: &[
            primary("aws_iam_role"),
            separate("aws_iam_role_policy_attachment", &["role"], ATTACHED),
            separate("aws_iam_policy_attachment", &["roles"], ATTACHED).refined(sole_attachment, &[]),
            separate("aws_iam_role_policy", &["role"], INLINE),
            separate("aws_iam_role_policy_attachments_exclusive", &["role_name"], ALL_ATTACHED),
            separate("aws_iam_role_policies_exclusive", &["role_name"], ALL_INLINE),
        ],
        rows: &[
            row("CreateRole", Create, &[policy("assumeRolePolicyDocument", "assume_role_policy")]).amended(unless_for_a_service),
            row("DeleteRole", Delete, &[]),
            row("UpdateAssumeRolePolicy", Edit, &[policy("policyDocument", "assume_role_policy")]),
            row("UpdateRole", Edit, &[text("description", "description"), text("maxSessionDuration", "max_session_duration")]),
            row("UpdateRoleDescription", Edit, &[text("description", "description")]),
            row("AttachRolePolicy", Edit, ATTACH),
            row("DetachRolePolicy", Edit, DETACH),
            row("PutRolePolicy", Edit, PUT),
            row("DeleteRolePolicy", Edit, DELETE),
            row("PutRolePermissionsBoundary", Edit, BOUNDARY),
            row("DeleteRolePermissionsBoundary", Clear, BOUNDARY),
        ],
        tags: &["TagRole", "UntagRole"],
    },
    Table {
        kind: "iam:user",
        key: &["userName"],
        types: &[
            primary("aws_iam_user").refined(memberships, &[]),
            separate("aws_iam_user_policy_attachment", &["user"], ATTACHED),
            separate("aws_iam_policy_attachment", &["users"], ATTACHED).refined(sole_attachment, &[]),
            separate("aws_iam_user_policy", &["user"], INLINE),
            separate("aws_iam_user_policy_attachments_exclusive", &["user_name"], ALL_ATTACHED),
            separate("aws_iam_user_policies_exclusive", &["user_name"], ALL_INLINE),
        ],
        rows: &[
            row("CreateUser", Create, &[]),
            row("DeleteUser", Delete, &[]),
            row("UpdateUser", Edit, &[text("newUserName", "name"), text("newPath", "path")]),
            row("AttachUserPolicy", Edit, ATTACH),
            row("DetachUserPolicy", Edit, DETACH),
            row("PutUserPolicy", Edit, PUT),
            row("DeleteUserPolicy", Edit, DELETE),
            row("PutUserPermissionsBoundary", Edit, BOUNDARY),
            row("DeleteUserPermissionsBoundary", Clear, BOUNDARY),
        ],
        tags: &["TagUser", "UntagUser"],
    },
    Table {
        kind: "iam:group",
        key: &["groupName"],
        types: &[
            primary("aws_iam_group"),
            separate("aws_iam_group_policy_attachment", &["group"], ATTACHED),
            separate("aws_iam_policy_attachment", &["groups"], ATTACHED).refined(sole_attachment, &[]),
            separate("aws_iam_group_policy", &["group"], INLINE),
            separate("aws_iam_group_policy_attachments_exclusive", &["group_name"], ALL_ATTACHED),
            separate("aws_iam_group_policies_exclusive", &["group_name"], ALL_INLINE),
            separate("aws_iam_user_group_membership", &["groups"], &[Members(USERS, "user")]),
            separate("aws_iam_group_membership", &["group"], &[Exclusive(USERS, "users")]),
        ],
        rows: &[
            row("CreateGroup", Create, &[]),
            row("DeleteGroup", Delete, &[]),
            row("UpdateGroup", Edit, &[text("newGroupName", "name"), text("newPath", "path")]),
            row("AttachGroupPolicy", Edit, ATTACH),
            row("DetachGroupPolicy", Edit, DETACH),
            row("PutGroupPolicy", Edit, PUT),
            row("DeleteGroupPolicy", Edit, DELETE),
            row("AddUserToGroup", Edit, &[adds("userName", USERS)]).amended(or_the_user),
            row("RemoveUserFromGroup", Edit, &[removes("userName", USERS)]).amended(or_the_user),
        ],
        tags: &[],
    },
    Table {
        kind: "iam:policy",
        key: &["policyArn|policyName"],
        types: &[primary("aws_iam_policy")],
        rows: &[
            row("CreatePolicy", Create, &[]),
            row("DeletePolicy", Delete, &[]),
            row("CreatePolicyVersion", Edit, &[policy("policyDocument", "policy"), quiet("setAsDefault")]).amended(unless_a_draft),
            row("SetDefaultPolicyVersion", Edit, &[hidden("versionId", "policy")]),
        ],
        tags: &["TagPolicy", "UntagPolicy"],
    },
    Table {
        kind: "iam:instanceprofile",
        key: &["instanceProfileName"],
        types: &[primary("aws_iam_instance_profile")],
        rows: &[
            row("CreateInstanceProfile", Create, &[]),
            row("DeleteInstanceProfile", Delete, &[]),
            row("AddRoleToInstanceProfile", Edit, &[text("roleName", "role")]),
            row("RemoveRoleFromInstanceProfile", Clear, &[text("roleName", "role")]),
        ],
        tags: &["TagInstanceProfile", "UntagInstanceProfile"],
    },
    Table {
        kind: "iam:accesskey",
        key: &["accessKeyId"],
        types: &[primary("aws_iam_access_key")],
        rows: &[row("UpdateAccessKey", Edit, &[text("status", "status"), quiet("userName")])],
        tags: &[],
    },
    Table {
        kind: "iam:accountpasswordpolicy",
        key: &[],
        types: &[primary("aws_iam_account_password_policy")],
        rows: &[
            row("UpdateAccountPasswordPolicy", Upsert, &[
                text("minimumPasswordLength", "minimum_password_length").or("6"),
                flag("requireSymbols", "require_symbols"),
                flag("requireNumbers", "require_numbers"),
                flag("requireUppercaseCharacters", "require_uppercase_characters"),
                flag("requireLowercaseCharacters", "require_lowercase_characters"),
                flag("allowUsersToChangePassword", "allow_users_to_change_password"),
                number("maxPasswordAge", "max_password_age"),
                number("passwordReusePrevention", "password_reuse_prevention"),
                flag("hardExpiry", "hard_expiry"),
            ]),
            row("DeleteAccountPasswordPolicy", Delete, &[]),
        ],
        tags: &[],
    },
];

const ATTACH: &[Field] = &[adds("policyArn", MANAGED_POLICIES)];
const DETACH: &[Field] = &[removes("policyArn", MANAGED_POLICIES)];
const PUT: &[Field] = &[adds("", INLINE_POLICIES).of(inline_policy)];
const DELETE: &[Field] = &[removes("", INLINE_POLICIES).of(inline_policy)];
const BOUNDARY: &[Field] = &[text("permissionsBoundary", "permissions_boundary")];

const ATTACHED: &[Declares] = &[Members(MANAGED_POLICIES, "policy_arn")];
const INLINE: &[Declares] = &[Declares::Member(INLINE_POLICIES, &["policy"])];
const ALL_ATTACHED: &[Declares] = &[Exclusive(MANAGED_POLICIES, "policy_arns")];
const ALL_INLINE: &[Declares] = &[Names(INLINE_POLICIES, "policy_names")];

fn inline_policy(node: Node) -> Option<Vec<Member>> {
    let document = node.all("policyDocument|policy");
    let document = if document.is_empty() { String::new() } else { read::policy(&document)? };
    read::member(node.given("policyName|name")?, document)
}

/// A new role that only AWS services can assume lets no one in.
fn unless_for_a_service(exchange: &Exchange, changes: &mut Vec<Change>) {
    let trust =
        exchange.request.field("assumeRolePolicyDocument").and_then(|it| Policy::parse(it.json()));
    let is_service =
        |it: &Json| it["Principal"].as_object().is_some_and(|kinds| kinds.keys().eq(["Service"]));
    if trust.is_some_and(|trust| trust.statements.iter().all(is_service)) {
        changes.retain(|change| change.op == Op::Create);
    }
}

/// A version that is not the default changes nothing.
fn unless_a_draft(exchange: &Exchange, changes: &mut Vec<Change>) {
    changes.retain(|_| exchange.request.is_true("setAsDefault"));
}

/// A membership counts on its group or, where no state knows the group, on its user.
fn or_the_user(_: &Exchange, changes: &mut Vec<Change>) {
    or_on_the_member(changes, "iam:user", GROUPS);
}

fn memberships(declarer: &Declarer, mut user: Declaration) -> Vec<Declaration> {
    user.sets.push(Set::new(
        GROUPS,
        GROUPS,
        DeclaredAs::Mirror,
        [],
        declarer.plan(Reason::Separate),
    ));
    vec![user]
}

/// `aws_iam_policy_attachment` also detaches its policy from everyone that it does not list.
fn sole_attachment(declarer: &Declarer, principal: Declaration) -> Vec<Declaration> {
    let owner = |policy: String| {
        let (declared_as, plan) =
            (DeclaredAs::Exclusive { ids: Vec::new() }, declarer.plan(Reason::Exclusive));
        let sets = vec![Set::new(MANAGED_POLICIES, MANAGED_POLICIES, declared_as, [], plan)];
        let name = ResourceId::member(MANAGED_POLICIES, &policy);
        Declaration { sets, region: None, ..declarer.declaration(name, Role::Separate) }
    };
    declarer.resource.text("policy_arn").map(owner).into_iter().chain([principal]).collect()
}

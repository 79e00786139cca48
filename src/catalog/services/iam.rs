//! IAM: roles, users and groups, and the many resource types that can declare their policies.

use serde_json::Value as Json;

use super::prelude::*;
pub use crate::model::MANAGED_POLICIES;
use crate::model::{DeclaredAs, Policy, Reason, ResourceId, Role, Set};

pub const INLINE_POLICIES: &str = "inline_policy";
/// The set of a group's users.
pub const USERS: &str = "users";
/// The set of a user's groups.
pub const GROUPS: &str = "groups";

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "iam:role",
        key: &["roleName"],
        types: &[
            primary("aws_iam_role"),
            separate("aws_iam_role_policy_attachment", &["role"], ATTACHED),
            separate("aws_iam_policy_attachment", &["roles"], ATTACHED).refined(exclusive_attachment, &[]),
            separate("aws_iam_role_policy", &["role"], INLINE),
            separate("aws_iam_role_policy_attachments_exclusive", &["role_name"], ALL_ATTACHED),
            separate("aws_iam_role_policies_exclusive", &["role_name"], ALL_INLINE),
        ],
        rows: &[
            row("CreateRole", Create, &[policy("assumeRolePolicyDocument", "assume_role_policy")]).amended(drop_service_trust),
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
            separate("aws_iam_policy_attachment", &["users"], ATTACHED).refined(exclusive_attachment, &[]),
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
            separate("aws_iam_policy_attachment", &["groups"], ATTACHED).refined(exclusive_attachment, &[]),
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
            row("AddUserToGroup", Edit, &[adds("userName", USERS)]).amended(fall_back_to_user),
            row("RemoveUserFromGroup", Edit, &[removes("userName", USERS)]).amended(fall_back_to_user),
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
            row("CreatePolicyVersion", Edit, &[policy("policyDocument", "policy"), quiet("setAsDefault")]).amended(only_if_default_version),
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

/// Reads an inline policy as its name, with its document as the value. A deletion has no document.
fn inline_policy(node: Node) -> Option<Vec<Member>> {
    let document = node.all("policyDocument|policy");
    let document = if document.is_empty() { String::new() } else { read::policy(&document)? };
    read::member(node.given("policyName|name")?, document)
}

/// Drops the trust policy of a new role that only AWS services can assume, since it lets no one in.
fn drop_service_trust(exchange: &Exchange, changes: &mut Vec<Change>) {
    let trust = exchange
        .request
        .field("assumeRolePolicyDocument")
        .and_then(|document| Policy::parse(document.json()));
    let is_service = |statement: &Json| {
        statement["Principal"].as_object().is_some_and(|kinds| kinds.keys().eq(["Service"]))
    };
    if trust.is_some_and(|trust| trust.statements.iter().all(is_service)) {
        changes.retain(|change| change.op == Op::Create);
    }
}

/// Drops a new policy version that is not made the default, since it has no effect.
fn only_if_default_version(exchange: &Exchange, changes: &mut Vec<Change>) {
    changes.retain(|_| exchange.request.is_true("setAsDefault"));
}

/// Reports a membership on the user, if no state has the group.
fn fall_back_to_user(_: &Exchange, changes: &mut Vec<Change>) {
    fall_back_to_member(changes, "iam:user", GROUPS);
}

/// Gives a user an empty set of groups, on which [`fall_back_to_user`] can report a membership.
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

/// Declares that an `aws_iam_policy_attachment` owns every attachment of its policy, because it
/// detaches the policy from any role, user or group that it does not list.
fn exclusive_attachment(declarer: &Declarer, principal: Declaration) -> Vec<Declaration> {
    let owner = |policy: String| {
        let declared_as = DeclaredAs::Exclusive { ids: Vec::new() };
        let plan = declarer.plan(Reason::Exclusive);
        let sets = vec![Set::new(MANAGED_POLICIES, MANAGED_POLICIES, declared_as, [], plan)];
        let name = ResourceId::member(MANAGED_POLICIES, &policy);
        Declaration { sets, region: None, ..declarer.declaration(name, Role::Separate) }
    };
    declarer.resource.text("policy_arn").map(owner).into_iter().chain([principal]).collect()
}

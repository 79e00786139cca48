//! S3. A bucket's settings each have a resource type of their own, and most also have a deprecated
//! argument of `aws_s3_bucket`.

use super::prelude::*;
use crate::model::{DeclaredAs, Reason};

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "s3:bucket",
        key: &["bucketName"],
        types: &[
            primary("aws_s3_bucket").with(&[As(ACL, "grant")]).refined(bucket, &["acl"]),
            separate("aws_s3_bucket_policy", BUCKET, &[As("policy", "policy")]),
            separate("aws_s3_bucket_public_access_block", BUCKET, &[
                As("block_public_acls", "block_public_acls"),
                As("block_public_policy", "block_public_policy"),
                As("ignore_public_acls", "ignore_public_acls"),
                As("restrict_public_buckets", "restrict_public_buckets"),
            ]),
            separate("aws_s3_bucket_acl", BUCKET, &[As(ACL, "access_control_policy")]).refined(canned_acl, &["acl"]),
            separate("aws_s3_bucket_versioning", BUCKET, &[
                As("versioning.enabled", "versioning_configuration.status"),
                As("versioning.mfa_delete", "versioning_configuration.mfa_delete"),
            ]),
            separate("aws_s3_bucket_server_side_encryption_configuration", BUCKET, &[
                As(ALGORITHM, "rule.apply_server_side_encryption_by_default.sse_algorithm"),
                As(KEY, "rule.apply_server_side_encryption_by_default.kms_master_key_id"),
                As(BUCKET_KEY, "rule.bucket_key_enabled"),
            ]),
            separate("aws_s3_bucket_lifecycle_configuration", BUCKET, &[As("lifecycle_rule", "rule")]),
            separate("aws_s3_bucket_logging", BUCKET, &[
                As("logging.target_bucket", "target_bucket"),
                As("logging.target_prefix", "target_prefix"),
            ]),
            separate("aws_s3_bucket_ownership_controls", BUCKET, &[As(OWNERSHIP, "rule.object_ownership")]),
        ],
        rows: &[
            // In us-east-1, creating a bucket that you already own succeeds.
            row("CreateBucket", Ensure, &[]),
            row("DeleteBucket", Delete, &[]),
            row("PutBucketPolicy", Put, POLICY),
            row("DeleteBucketPolicy", Clear, POLICY),
            row("PutBucketPublicAccessBlock", Put, ACCESS_BLOCK),
            row("DeleteBucketPublicAccessBlock", Clear, ACCESS_BLOCK),
            row("PutBucketAcl", Put, &[value("", ACL, acl).or("private")]),
            row("PutBucketVersioning", Edit, &[
                value("versioningConfiguration.status", "versioning.enabled", versioning).or("Suspended"),
                flag("versioningConfiguration.mfaDelete", "versioning.mfa_delete"),
            ]),
            row("PutBucketEncryption", Put, ENCRYPTION),
            row("DeleteBucketEncryption", Clear, ENCRYPTION),
            row("PutBucketLifecycle", Put, LIFECYCLE),
            row("DeleteBucketLifecycle", Clear, LIFECYCLE),
            row("PutBucketLogging", Put, &[
                text("bucketLoggingStatus.loggingEnabled.targetBucket", "logging.target_bucket"),
                text("bucketLoggingStatus.loggingEnabled.targetPrefix", "logging.target_prefix"),
            ]),
            row("PutBucketOwnershipControls", Put, OWNERSHIP_CONTROLS),
            row("DeleteBucketOwnershipControls", Clear, OWNERSHIP_CONTROLS),
        ],
        tags: &["PutBucketTagging", "DeleteBucketTagging"],
    },
    Table {
        kind: "s3:accountpublicaccessblock",
        key: &[],
        types: &[primary("aws_s3_account_public_access_block")],
        rows: &[
            row("PutAccountPublicAccessBlock", Upsert, ACCESS_BLOCK),
            row("DeleteAccountPublicAccessBlock", Delete, &[]),
        ],
        tags: &[],
    },
];

const BUCKET: &[&str] = &["bucket"];
const ACL: &str = "acl";
const ALGORITHM: &str = "server_side_encryption_configuration.rule.apply_server_side_encryption_by_default.sse_algorithm";
const KEY: &str = "server_side_encryption_configuration.rule.apply_server_side_encryption_by_default.kms_master_key_id";
const BUCKET_KEY: &str = "server_side_encryption_configuration.rule.bucket_key_enabled";
const OWNERSHIP: &str = "object_ownership";

const POLICY: &[Field] = &[policy("bucketPolicy", "policy")];
const ACCESS_BLOCK: &[Field] = &[
    flag("publicAccessBlockConfiguration.blockPublicAcls", "block_public_acls"),
    flag("publicAccessBlockConfiguration.blockPublicPolicy", "block_public_policy"),
    flag("publicAccessBlockConfiguration.ignorePublicAcls", "ignore_public_acls"),
    flag("publicAccessBlockConfiguration.restrictPublicBuckets", "restrict_public_buckets"),
    quiet("accountId"),
];
/// A bucket with no encryption configuration uses S3's own key, which is `AES256`.
#[rustfmt::skip]
const ENCRYPTION: &[Field] = &[
    text("serverSideEncryptionConfiguration.rule.applyServerSideEncryptionByDefault.sseAlgorithm", ALGORITHM).or("AES256"),
    text("serverSideEncryptionConfiguration.rule.applyServerSideEncryptionByDefault.kmsMasterKeyId", KEY),
    flag("serverSideEncryptionConfiguration.rule.bucketKeyEnabled", BUCKET_KEY),
    // The console sends it with every save, and older providers do not know it.
    quiet("serverSideEncryptionConfiguration.rule.blockedEncryptionTypes"),
];
const LIFECYCLE: &[Field] = &[value("lifecycleConfiguration.rule", "lifecycle_rule", lifecycle)];
const OWNERSHIP_CONTROLS: &[Field] = &[text("ownershipControls.rule.objectOwnership", OWNERSHIP)];

/// Gives the expected values of the settings that the bucket's own resource does not declare.
fn bucket(declarer: &Declarer, mut bucket: Declaration) -> Vec<Declaration> {
    for setting in
        bucket.settings.iter_mut().filter(|setting| setting.declared_as == DeclaredAs::Mirror)
    {
        let expected = match (setting.attribute, setting.plan.reason) {
            // A mirror declares nothing, whatever a refresh has copied into it.
            ("policy", Reason::Omitted) => "",
            // An undeclared setting is expected to stay as it is on a new bucket: ACLs are
            // disabled, and all four public access blocks are on.
            (OWNERSHIP, _) => "BucketOwnerEnforced",
            (_, Reason::Unowned) => "true",
            _ => continue,
        };
        setting.value = Some(expected.into());
    }
    canned_acl(declarer, bucket)
}

/// Expects the canned ACL in `acl`, unless the code lists grants. The provider sends a canned ACL
/// but never reads it back, so a plan does not show a change.
fn canned_acl(declarer: &Declarer, mut bucket: Declaration) -> Vec<Declaration> {
    for setting in bucket.settings.iter_mut().filter(|setting| setting.attribute == ACL) {
        let has_grants = declarer.argument(setting.argument).is_some();
        if let Some(canned) = declarer.resource.text(ACL).filter(|_| !has_grants) {
            setting.argument = ACL;
            setting.value = Some(canned.into());
            setting.plan = declarer.plan(Reason::NeverCompared);
            let from_code = declarer.code_value(ACL);
            setting.code =
                from_code.map(|acl| acl.map(|acl| acl.as_str().unwrap_or_default().into()));
        }
    }
    vec![bucket]
}

/// Reads a status or a boolean as `Enabled` or `Suspended`. Versioning that was never enabled
/// counts as suspended.
fn versioning(nodes: &[Node]) -> Option<String> {
    Some(if read::flag(nodes).as_deref() == Some("true") { "Enabled" } else { "Suspended" }.into())
}

/// Summarizes lifecycle rules from a call, a lifecycle configuration or the bucket's
/// `lifecycle_rule`.
fn lifecycle(rules: &[Node]) -> Option<String> {
    #[rustfmt::skip]
    const RULE: &[Part] = &[
        Part("prefix", "prefix|filter.prefix|filter.and.prefix", ""),
        Part("larger_than", "filter.objectSizeGreaterThan|filter.and.objectSizeGreaterThan", "0"),
        Part("smaller_than", "filter.objectSizeLessThan|filter.and.objectSizeLessThan", "0"),
        Part("expire_days", "expiration.days", "0"),
        Part("expire_markers", "expiration.expiredObjectDeleteMarker", "false"),
        Part("expire_old_days", "noncurrentVersionExpiration.noncurrentDays|noncurrentVersionExpiration.days", "0"),
        Part("keep_old", "noncurrentVersionExpiration.newerNoncurrentVersions", "0"),
        Part("abort_uploads_days", "abortIncompleteMultipartUpload.daysAfterInitiation|abortIncompleteMultipartUploadDays", "0"),
    ];
    let rule = |rule: &Node| {
        let day = |node: Node| Some(node.given("date")?.get(..10)?.to_owned());
        let transitions = |path| {
            let when = |transition: Node| {
                day(transition).or(transition.given("days|noncurrentDays")).unwrap_or("0".into())
            };
            let describe = |transition: Node| {
                format!(
                    "{path}={}@{}",
                    transition.text("storageClass").unwrap_or_default(),
                    when(transition)
                )
            };
            read::sorted(rule.all(path).into_iter().map(describe).collect(), " ")
        };
        let tag = |tag: Node| Some(format!("{}={}", tag.text("key")?, tag.text("value")?));
        let tags = rule.all("filter.tag|filter.and.tag").into_iter().filter_map(tag);
        let tags = tags.chain(read::pairs(&rule.all("tags|filter.and.tags")));
        let is_on = read::flag(&rule.all("status|enabled")).as_deref() == Some("true");
        let words = [
            format!("{}:", rule.text("id").unwrap_or_default()),
            if is_on { "" } else { "disabled" }.into(),
            read::summary(*rule, RULE),
            read::sorted(tags.collect(), ", "),
            rule.all("expiration")
                .into_iter()
                .find_map(day)
                .map(|date| format!("expire_on={date}"))
                .unwrap_or_default(),
            transitions("transition"),
            transitions("noncurrentVersionTransition"),
        ];
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    Some(read::sorted(rules.iter().map(rule).collect(), "; "))
}

/// Reads an ACL as its grants other than the owner's, or as the canned ACL that has those grants.
fn acl(nodes: &[Node]) -> Option<String> {
    const CANNED: [(&str, &str); 4] = [
        ("AllUsers:READ", "public-read"),
        ("AllUsers:READ, AllUsers:WRITE", "public-read-write"),
        ("AuthenticatedUsers:READ", "authenticated-read"),
        ("LogDelivery:READ_ACP, LogDelivery:WRITE", "log-delivery-write"),
    ];
    let first = *nodes.first()?;
    if let Some(canned) = first.given("x-amz-acl") {
        return Some(canned);
    }
    let mut grants: Vec<_> = nodes.iter().flat_map(|node| grants(*node)).collect();
    // The bucket's deprecated `grant` blocks do not say who the owner is, so take one that has full
    // control to be the owner's.
    let owner = first.given("owner.id|accessControlPolicy.owner.id").or_else(|| {
        let full = nodes.iter().filter(|block| block.texts("permissions") == ["FULL_CONTROL"]);
        full.filter_map(|block| block.given("id")).min()
    });
    grants.retain(|grant| {
        owner.as_ref().is_none_or(|owner| *grant != format!("{owner}:FULL_CONTROL"))
    });
    let grants = read::sorted(grants, ", ");
    Some(
        CANNED
            .iter()
            .find(|(canned_grants, _)| *canned_grants == grants)
            .map_or(grants, |(_, name)| (*name).into()),
    )
}

/// Each grant as `GRANTEE:PERMISSION`, from a request's headers or body, or from a Terraform block.
fn grants(node: Node) -> Vec<String> {
    let grant = |grantee: &str, permission: &str| {
        let grantee =
            grantee.rsplit(['/', '=']).next().unwrap_or_default().trim_matches(['"', ' ']);
        format!("{grantee}:{}", permission.to_uppercase().replace('-', "_"))
    };
    let mut grants = Vec::new();
    for (header, value) in node.all("accessControlList").into_iter().flat_map(Node::fields) {
        let permission = header.trim_start_matches("x-amz-grant-");
        grants.extend(
            value
                .texts("")
                .iter()
                .flat_map(|list| list.split(','))
                .map(|grantee| grant(grantee, permission)),
        );
    }
    for block in
        node.find("accessControlPolicy.accessControlList.grant|grant").unwrap_or(vec![node])
    {
        let grantee =
            block.given("grantee.uri|grantee.id|grantee.emailAddress|uri|id").unwrap_or_default();
        grants.extend(
            block
                .texts("permission|permissions")
                .iter()
                .map(|permission| grant(&grantee, permission)),
        );
    }
    grants
}

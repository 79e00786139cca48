//! S3. Each of a bucket's settings has a resource of its own, and an old argument of the bucket's.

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
            separate("aws_s3_bucket_acl", BUCKET, &[As(ACL, "access_control_policy")]).refined(canned, &["acl"]),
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
            // In us-east-1, creating one's own bucket again succeeds.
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
            row("PutBucketEncryption", Put, ENCRYPTED),
            row("DeleteBucketEncryption", Clear, ENCRYPTED),
            row("PutBucketLifecycle", Put, LIFECYCLE),
            row("DeleteBucketLifecycle", Clear, LIFECYCLE),
            row("PutBucketLogging", Put, &[
                text("bucketLoggingStatus.loggingEnabled.targetBucket", "logging.target_bucket"),
                text("bucketLoggingStatus.loggingEnabled.targetPrefix", "logging.target_prefix"),
            ]),
            row("PutBucketOwnershipControls", Put, OWNED),
            row("DeleteBucketOwnershipControls", Clear, OWNED),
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
/// S3 encrypts with its own key where nothing says otherwise.
#[rustfmt::skip]
const ENCRYPTED: &[Field] = &[
    text("serverSideEncryptionConfiguration.rule.applyServerSideEncryptionByDefault.sseAlgorithm", ALGORITHM).or("AES256"),
    text("serverSideEncryptionConfiguration.rule.applyServerSideEncryptionByDefault.kmsMasterKeyId", KEY),
    flag("serverSideEncryptionConfiguration.rule.bucketKeyEnabled", BUCKET_KEY),
    // The console sends it with every save, and older providers do not know it.
    quiet("serverSideEncryptionConfiguration.rule.blockedEncryptionTypes"),
];
const LIFECYCLE: &[Field] = &[value("lifecycleConfiguration.rule", "lifecycle_rule", lifecycle)];
const OWNED: &[Field] = &[text("ownershipControls.rule.objectOwnership", OWNERSHIP)];

fn bucket(declarer: &Declarer, mut bucket: Declaration) -> Vec<Declaration> {
    for setting in bucket.settings.iter_mut().filter(|it| it.declared_as == DeclaredAs::Mirror) {
        let expected = match (setting.attribute, setting.plan.reason) {
            // A mirror declares nothing, whatever a refresh has copied into it.
            ("policy", Reason::Omitted) => "",
            // What nothing declares is expected to stay as S3 makes it for a new bucket.
            (OWNERSHIP, _) => "BucketOwnerEnforced",
            (_, Reason::Unowned) => "true",
            _ => continue,
        };
        setting.value = Some(expected.into());
    }
    canned(declarer, bucket)
}

/// The provider sends a canned ACL, and never reads it back.
fn canned(declarer: &Declarer, mut bucket: Declaration) -> Vec<Declaration> {
    for setting in bucket.settings.iter_mut().filter(|it| it.attribute == ACL) {
        let has_grants = declarer.argument(setting.argument).is_some();
        if let Some(canned) = declarer.resource.text(ACL).filter(|_| !has_grants) {
            (setting.argument, setting.value) = (ACL, Some(canned.into()));
            setting.plan = declarer.plan(Reason::NeverCompared);
        }
    }
    vec![bucket]
}

fn versioning(nodes: &[Node]) -> Option<String> {
    Some(if read::flag(nodes).as_deref() == Some("true") { "Enabled" } else { "Suspended" }.into())
}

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
        let moves = |path| {
            let when = |it: Node| day(it).or(it.given("days|noncurrentDays")).unwrap_or("0".into());
            let each = |it: Node| {
                format!("{path}={}@{}", it.text("storageClass").unwrap_or_default(), when(it))
            };
            read::sorted(rule.all(path).into_iter().map(each).collect(), " ")
        };
        let tag = |it: Node| Some(format!("{}={}", it.text("key")?, it.text("value")?));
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
                .map(|it| format!("expire_on={it}"))
                .unwrap_or_default(),
            moves("transition"),
            moves("noncurrentVersionTransition"),
        ];
        words.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ")
    };
    Some(read::sorted(rules.iter().map(rule).collect(), "; "))
}

/// The grants beyond the owner's, under their canned name where they have one.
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
    // The bucket's old `grant` blocks do not say who the owner is, and one of them is the owner's.
    let owner = first.given("owner.id|accessControlPolicy.owner.id").or_else(|| {
        let full = nodes.iter().filter(|it| it.texts("permissions") == ["FULL_CONTROL"]);
        full.filter_map(|it| it.given("id")).min()
    });
    grants.retain(|it| owner.as_ref().is_none_or(|owner| *it != format!("{owner}:FULL_CONTROL")));
    let grants = read::sorted(grants, ", ");
    Some(CANNED.iter().find(|it| it.0 == grants).map_or(grants, |it| it.1.into()))
}

/// `GRANTEE:PERMISSION`, from headers, a body or a block.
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
            value.texts("").iter().flat_map(|it| it.split(',')).map(|it| grant(it, permission)),
        );
    }
    for block in
        node.find("accessControlPolicy.accessControlList.grant|grant").unwrap_or(vec![node])
    {
        let grantee =
            block.given("grantee.uri|grantee.id|grantee.emailAddress|uri|id").unwrap_or_default();
        grants.extend(block.texts("permission|permissions").iter().map(|it| grant(&grantee, it)));
    }
    grants
}

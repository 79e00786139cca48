//! Summarizes what a plan does to each resource, with secrets masked.

use serde::Serialize;
use serde_json::Value;

use crate::model::scalar;
use crate::terraform::plan::{Action, Change, MASK, Plan, Secrets, UNKNOWN};

/// Resource types, without `aws_`, whose destruction loses data or the key that decrypts it.
#[rustfmt::skip]
const STATEFUL_TYPES: &[&str] = &[
    "backup_vault", "cloudtrail_event_data_store", "cloudwatch_log_group",
    "codeartifact_repository", "codecommit_repository", "cognito_user_pool", "db_cluster_snapshot",
    "db_instance", "db_snapshot", "directory_service_directory", "docdb_cluster",
    "docdbelastic_cluster", "dsql_cluster", "dynamodb_table", "ebs_snapshot", "ebs_volume",
    "ecr_repository", "ecrpublic_repository", "efs_file_system", "elasticache_cluster",
    "elasticache_replication_group", "elasticache_serverless_cache", "elasticsearch_domain",
    "fsx_lustre_file_system", "fsx_ontap_file_system", "fsx_ontap_volume",
    "fsx_openzfs_file_system", "fsx_openzfs_volume", "fsx_windows_file_system", "glacier_vault",
    "keyspaces_table", "kinesis_stream", "kms_external_key", "kms_key", "lightsail_database",
    "memorydb_cluster", "mq_broker", "msk_cluster", "msk_serverless_cluster", "neptune_cluster",
    "opensearch_domain", "opensearchserverless_collection", "prometheus_workspace", "qldb_ledger",
    "rds_cluster", "redshift_cluster", "redshiftserverless_namespace", "s3_bucket",
    "s3_directory_bucket", "s3tables_table", "secretsmanager_secret", "sqs_queue",
    "timestreaminfluxdb_db_instance", "timestreamwrite_table",
];

/// The totals in the last line of `terraform plan`. A replacement also counts as an add and a
/// destroy.
#[derive(Serialize)]
pub struct Counts {
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    pub import: usize,
    pub forget: usize,
    pub replace: usize,
    #[serde(rename = "move")]
    pub moves: usize,
}

/// A resource that the plan changes, imports or moves.
#[derive(Serialize)]
pub struct Resource {
    pub address: String,
    pub action: PlannedAction,
    /// The key of the deposed object, if this is one.
    pub deposed: Option<String>,
    pub imported: bool,
    pub moved_from: Option<String>,
    /// Why it is destroyed or replaced, if no attribute forces that.
    pub reason: Option<&'static str>,
    pub forced_by: Vec<ForcingAttribute>,
    /// The names of the attributes that an update changes.
    pub changes: Vec<String>,
    /// Whether the apply destroys a resource that stores data, such as a database.
    pub holds_data: bool,
}

/// What the plan does to a resource. The actions that need the most attention come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PlannedAction {
    Destroy,
    Replace,
    Forget,
    Update,
    Create,
    Import,
    Move,
}

/// An attribute that forces a replacement. Its values are given only if they are scalars.
#[derive(Serialize)]
pub struct ForcingAttribute {
    pub attribute: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Counts {
    pub fn of(plan: &Plan) -> Self {
        let count =
            |test: fn(&Change) -> bool| plan.changes.iter().filter(|change| test(change)).count();
        Self {
            add: count(|change| change.does(Action::Create)),
            change: count(|change| change.does(Action::Update)),
            destroy: count(|change| change.does(Action::Delete)),
            import: count(Change::imports),
            forget: count(|change| change.does(Action::Forget)),
            replace: count(|change| change.does(Action::Create) && change.does(Action::Delete)),
            moves: count(|change| change.moved_from().is_some()),
        }
    }
}

impl Resource {
    /// Lists the plan's resources: those that lose data first, and then by action.
    pub fn all(plan: &Plan) -> Vec<Self> {
        let mut resources: Vec<_> =
            plan.changes.iter().filter_map(|change| Self::of(change, plan)).collect();
        resources.sort_by_key(|resource| (!resource.holds_data, resource.action));
        resources
    }

    fn of(change: &Change, Plan { secrets, .. }: &Plan) -> Option<Self> {
        let actions = [
            (change.does(Action::Delete) && change.does(Action::Create), PlannedAction::Replace),
            (change.does(Action::Delete), PlannedAction::Destroy),
            (change.does(Action::Forget), PlannedAction::Forget),
            (change.does(Action::Update), PlannedAction::Update),
            (change.does(Action::Create), PlannedAction::Create),
            (change.imports(), PlannedAction::Import),
            (change.moved_from().is_some(), PlannedAction::Move),
        ];
        let (_, action) = actions.into_iter().find(|(applies, _)| *applies)?;
        let paths = change.change.replace_paths.iter().flatten();
        let mut changes = change.differences();
        changes.retain(|name| action == PlannedAction::Update && *name != "tags_all");
        let is_stateful =
            change.kind.strip_prefix("aws_").is_some_and(|kind| STATEFUL_TYPES.contains(&kind));
        Some(Self {
            address: secrets.mask_keys(&change.address),
            action,
            deposed: change.deposed.clone(),
            imported: change.imports(),
            moved_from: change.moved_from().map(|address| secrets.mask_keys(address)),
            reason: destroy_reason(change),
            forced_by: paths.map(|path| ForcingAttribute::of(change, path, secrets)).collect(),
            changes: changes.into_iter().map(Into::into).collect(),
            holds_data: is_stateful
                && change.does(Action::Delete)
                && change.change.before["skip_destroy"] != true,
        })
    }
}

/// Explains the plan's `action_reason` for destroying or replacing a resource.
fn destroy_reason(change: &Change) -> Option<&'static str> {
    if !change.does(Action::Delete) {
        return None;
    }
    if change.deposed.is_some() {
        return Some("it is a deposed object, left over from a replacement that failed");
    }
    Some(match change.action_reason.as_deref()? {
        "replace_because_tainted" => "it is tainted",
        "replace_by_request" => "-replace asks for it",
        "replace_by_triggers" => "replace_triggered_by asks for it",
        "delete_because_no_resource_config" => "it is not in the code",
        "delete_because_no_module" => "its module is not in the code",
        "delete_because_no_move_target" => "it was moved to an address that is not in the code",
        "delete_because_wrong_repetition" => "count or for_each was added, removed or swapped",
        "delete_because_count_index" => "its index is beyond count",
        "delete_because_each_key" => "its key is not in for_each",
        _ => return None,
    })
}

impl ForcingAttribute {
    fn of(Change { kind, change, .. }: &Change, path: &[Value], secrets: &Secrets) -> Self {
        let steps: Vec<_> = path.iter().filter_map(scalar).collect();
        let is_secret = steps.iter().any(|step| Secrets::is_always_secret(kind, step))
            || [&change.before_sensitive, &change.after_sensitive]
                .iter()
                .any(|marks| *value_at(marks, path) == true);
        let display = |values: &Value| {
            let text = scalar(value_at(values, path))?;
            Some(if is_secret { MASK.into() } else { secrets.mask(&text).into_owned() })
        };
        let is_unknown = *value_at(&change.after_unknown, path) == true;
        let keys = steps.iter().skip(1).map(|step| secrets.mask(step).into_owned());
        Self {
            attribute: steps.first().cloned().into_iter().chain(keys).collect::<Vec<_>>().join("."),
            before: display(&change.before),
            after: if is_unknown { Some(UNKNOWN.into()) } else { display(&change.after) },
        }
    }
}

/// Follows one of the plan's `replace_paths`. It stops at `true`, because a sensitive or unknown
/// mark covers everything below it.
fn value_at<'a>(json: &'a Value, path: &[Value]) -> &'a Value {
    path.iter().fold(json, |json, step| match step {
        _ if *json == true => json,
        Value::String(key) => &json[key],
        _ => &json[step.as_u64().and_then(|index| index.try_into().ok()).unwrap_or(usize::MAX)],
    })
}

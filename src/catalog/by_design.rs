//! Recognizes the changes that AWS services and controllers make as part of their job.

use wildmatch::WildMatch;

use super::provider_calls::{self, Purpose};
use crate::model::{Actor, Call, Change, Op, Tool, UnmatchedCall, Via};

/// Each tool, with patterns for the calls that are its job. Any other call by the tool is drift, so
/// a forged user agent can hide little.
#[rustfmt::skip]
const JOBS: [(Tool, &[&str]); 12] = [
    (Tool::LoadBalancerController, &["*SecurityGroupIngress", "*Targets", "*Tags", "Create*"]),
    (Tool::ClusterAutoscaler, &["SetDesiredCapacity"]),
    (Tool::Karpenter, &["Create*", "*RoleToInstanceProfile", "*RoleFromInstanceProfile"]),
    (Tool::ExternalDns, &["ChangeResourceRecordSets"]),
    (Tool::VpcCni, &["*NetworkInterface*", "CreateTags"]),
    (Tool::EbsCsiDriver, &["*Volume", "CreateTags"]),
    // These services assume an ordinary role in the account, not a service-linked one.
    (Tool::Other("eks"), &["*SecurityGroup*", "*Tags", "*Targets", "*NetworkInterface*", "*Volume"]),
    (Tool::Other("ecs"), &["*Targets", "*NetworkInterface*", "*LoadBalancer"]),
    (Tool::Other("lambda"), &["*NetworkInterface*"]),
    (Tool::Other("elasticmapreduce"), &["*SecurityGroup*", "*Tags", "*Instances"]),
    (Tool::Other("codedeploy"), &["ModifyListener", "ModifyRule", "*Targets", "*Processes", "Update*"]),
    (Tool::Other("application-autoscaling"), &["*"]),
];

/// Services that have roles of their own, but use them to do what a person asked for. Their changes
/// are drift.
#[rustfmt::skip]
const ACTING_FOR_PEOPLE: [&str; 8] =
    ["cloudformation", "cloudcontrol", "config", "controltower", "fms", "servicecatalog", "ssm", "supportapp"];

/// If the call is routine work by a service or controller, returns the reason to ignore it.
pub fn by_design(call: &Call) -> Option<String> {
    let Call { actor, event, .. } = call;
    let is_job = JOBS.iter().any(|(tool, calls)| {
        actor.tool() == Some(*tool)
            && calls.iter().any(|pattern| WildMatch::new(pattern).matches(event))
    });
    // A service holds a grant on a KMS key for as long as it uses the key.
    let is_service_grant =
        actor.via == Via::Service && event.ends_with("Grant") && !acts_for_a_person(actor);
    let who = actor.tool.as_ref().or(actor.role.as_ref()).map_or("AWS", String::as_str);
    (is_job || is_service_grant || actor.is_aws() && !acts_for_a_person(actor))
        .then(|| format!("{who} makes this change by design"))
}

fn acts_for_a_person(actor: &Actor) -> bool {
    let role = actor.role.as_deref().and_then(|role| role.strip_prefix("AWSServiceRoleFor"));
    let role =
        role.map(|name| name.trim_start_matches("AWS").trim_start_matches("Amazon").to_lowercase());
    let mut names = actor.tool.iter().chain(&role);
    names.any(|name| ACTING_FOR_PEOPLE.iter().any(|service| name.starts_with(service)))
}

/// Whether a change that was made by design is not even worth recording. Either it carries no
/// value, or it is a target registration, which happens whenever a task starts.
pub fn is_routine(change: &Change) -> bool {
    let deletes = |call: &UnmatchedCall| {
        let mut uses = provider_calls::written_by(&call.service, &call.event).into_iter();
        !call.is_routine
            && uses.any(|(kind, purpose)| purpose == Purpose::Delete && kind.is_taggable())
    };
    matches!(change.op, Op::Touch { .. } | Op::Write(_) | Op::Create | Op::Ensure)
        || matches!(&change.op, Op::Unmatched(call) if !deletes(call))
        || change.subject.resource_type() == "targetgroup"
            && change.op.attribute() == Some("target")
}

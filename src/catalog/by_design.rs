//! Changes that AWS services and controllers make as part of their job.

use wildmatch::WildMatch;

use crate::model::{Actor, Call, Change, Op, Tool, Via};

/// A tool, and the calls that are its job. Any other call of its is drift, so
/// a forged user agent hides little.
#[rustfmt::skip]
const JOBS: [(Tool, &[&str]); 12] = [
    (Tool::LoadBalancerController, &["*SecurityGroupIngress", "*Targets", "*Tags", "Create*"]),
    (Tool::ClusterAutoscaler, &["SetDesiredCapacity"]),
    (Tool::Karpenter, &["Create*", "*RoleToInstanceProfile", "*RoleFromInstanceProfile"]),
    (Tool::ExternalDns, &["ChangeResourceRecordSets"]),
    (Tool::VpcCni, &["*NetworkInterface*", "CreateTags"]),
    (Tool::EbsCsiDriver, &["*Volume", "CreateTags"]),
    // These services work with a role of the account's own.
    (Tool::Other("eks"), &["*SecurityGroup*", "*Tags", "*Targets", "*NetworkInterface*", "*Volume"]),
    (Tool::Other("ecs"), &["*Targets", "*NetworkInterface*", "*LoadBalancer"]),
    (Tool::Other("lambda"), &["*NetworkInterface*"]),
    (Tool::Other("elasticmapreduce"), &["*SecurityGroup*", "*Tags", "*Instances"]),
    (Tool::Other("codedeploy"), &["ModifyListener", "ModifyRule", "*Targets", "*Processes", "Update*"]),
    (Tool::Other("application-autoscaling"), &["*"]),
];

/// These have roles of their own too, and use them to do what a person told them to.
#[rustfmt::skip]
const FOR_PEOPLE: [&str; 8] =
    ["cloudformation", "cloudcontrol", "config", "controltower", "fms", "servicecatalog", "ssm", "supportapp"];

/// Why the call is no one's drift, if it is not.
pub fn by_design(call: &Call) -> Option<String> {
    let Call { actor, event, .. } = call;
    let is_job = JOBS.iter().any(|(tool, calls)| {
        actor.tool() == Some(*tool) && calls.iter().any(|it| WildMatch::new(it).matches(event))
    });
    // A service takes a grant on a key for as long as it uses it.
    let borrows_key =
        actor.via == Via::Service && event.ends_with("Grant") && !acts_for_a_person(actor);
    let who = actor.tool.as_ref().or(actor.role.as_ref()).map_or("AWS", String::as_str);
    (is_job || borrows_key || actor.is_aws() && !acts_for_a_person(actor))
        .then(|| format!("{who} makes this change by design"))
}

fn acts_for_a_person(actor: &Actor) -> bool {
    let role = actor.role.as_deref().and_then(|role| role.strip_prefix("AWSServiceRoleFor"));
    let role =
        role.map(|it| it.trim_start_matches("AWS").trim_start_matches("Amazon").to_lowercase());
    let mut names = actor.tool.iter().chain(&role);
    names.any(|name| FOR_PEOPLE.iter().any(|it| name.starts_with(it)))
}

/// Whether a change made by design is not even worth recording: it has no value to tell of, or it
/// happens whenever a task starts.
pub fn is_routine(change: &Change) -> bool {
    matches!(change.op, Op::Touch { .. } | Op::Create | Op::Ensure)
        || change.subject.noun() == "targetgroup" && change.op.attribute() == Some("target")
}

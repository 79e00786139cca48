//! Instances and network interfaces in a state.
//!
//! An instance's groups and source check are really its primary interface's, and can be changed
//! through either. They are declared on the interface, so that one way undoes the other.

use serde_json::Value as Json;

use super::groups::one_or_many;
use super::tags;
use crate::catalog::declare::Declarer;
use crate::drift::holding::{Held, Holding, Home, Role, Set, Setting};
use crate::drift::object::Name;
use crate::drift::verdict::{Plan, Reason, Verdict};
use crate::shape::{Member, SECURITY_GROUPS, scalar};

const SOURCE_CHECK: &str = "source_dest_check";
const INSTANCE_GROUPS: &str = "vpc_security_group_ids";

pub const SETTINGS: [&str; 10] = [
    "instance_type",
    "disable_api_termination",
    "disable_api_stop",
    "ebs_optimized",
    "instance_initiated_shutdown_behavior",
    "metadata_options.http_tokens",
    "metadata_options.http_endpoint",
    "metadata_options.http_protocol_ipv6",
    "metadata_options.http_put_response_hop_limit",
    "metadata_options.instance_metadata_tags",
];
pub const SECRETS: [&str; 1] = ["user_data"];
pub const OTHER_ARGUMENTS: [&str; 5] = [
    SOURCE_CHECK,
    INSTANCE_GROUPS,
    "volume_tags",
    "root_block_device.tags",
    "ebs_block_device.tags",
];
pub const INTERFACE: [&str; 3] = ["description", SOURCE_CHECK, SECURITY_GROUPS];

pub fn is_catalogued(path: &str) -> bool {
    tags::OWN.iter().chain(&SETTINGS).chain(&OTHER_ARGUMENTS).any(|argument| *argument == path)
}

pub fn instance(declarer: &Declarer, mut instance: Holding) -> Vec<Holding> {
    let resource = declarer.resource;
    instance.settings = SETTINGS.map(|attribute| declarer.setting(attribute)).into();
    // Only a launch template lets the code omit the type.
    if one_or_many(&resource.get("launch_template")).is_empty() {
        instance.settings[0].plan = declarer.unless_ignored(&[SETTINGS[0]], Reason::Argument);
    }
    instance.settings.extend(SECRETS.map(|attribute| Setting {
        attribute,
        value: None,
        plan: declarer.argument_plan(attribute),
        code: None,
    }));

    let mut source_check = declarer.setting(SOURCE_CHECK);
    if !one_or_many(&resource.get("network_interface")).is_empty() {
        source_check.plan = declarer.plan(Reason::NeverCompared);
    }
    let groups = groups(declarer, INSTANCE_GROUPS);
    let part = |id: &str| Holding {
        parent: Some(instance.name.clone()),
        ..declarer.holding(id, Role::Part)
    };
    let mut parts: Vec<_> =
        tags::volumes(declarer).map(|(id, set)| Holding { sets: vec![set], ..part(&id) }).collect();
    match resource.text("primary_network_interface_id") {
        Some(id) => {
            parts.push(Holding { settings: vec![source_check], sets: vec![groups], ..part(&id) });
            instance.delegates =
                [SOURCE_CHECK, SECURITY_GROUPS].map(|it| (it, Name::ec2(&id))).into();
        }
        None => {
            instance.settings.push(source_check);
            instance.sets.push(groups);
        }
    }
    parts.push(instance);
    parts
}

/// A spot request mirrors the instance that fulfils it, but for that instance's tags. What a plan
/// does about a change depends on whether AWS keeps the request open.
pub fn spot_request(declarer: &Declarer, request: Holding) -> Vec<Holding> {
    let Some(id) = declarer.resource.text("spot_instance_id") else { return vec![request] };
    let mut holdings = instance(declarer, declarer.holding(&id, Role::Whole));
    for holding in &mut holdings {
        holding.sets.retain(|set| set.name == SECURITY_GROUPS);
        let settings = holding.settings.iter_mut().map(|setting| &mut setting.plan);
        let sets = holding.sets.iter_mut().flat_map(Set::plans_mut);
        for plan in settings.chain(sets).chain([&mut holding.deleted]) {
            if plan.verdict() != Verdict::Ignored {
                *plan = plan.because(Reason::Requested);
            }
        }
    }
    holdings.push(request);
    holdings
}

pub fn interface(declarer: &Declarer, mut interface: Holding) -> Vec<Holding> {
    interface.settings = ["description", SOURCE_CHECK].map(|it| declarer.setting(it)).into();
    interface.sets.push(groups(declarer, SECURITY_GROUPS));
    vec![interface]
}

pub fn attachment(declarer: &Declarer) -> Option<Vec<Holding>> {
    let group = declarer.resource.get("security_group_id");
    let set = attached(SECURITY_GROUPS, Home::Separate, &group, declarer.plan(Reason::Recreates));
    let interface = declarer.resource.text("network_interface_id")?;
    Some(vec![Holding { sets: vec![set], ..declarer.holding(&interface, Role::Piece) }])
}

fn groups(declarer: &Declarer, argument: &'static str) -> Set {
    let code = declarer.told(argument).map(|told| told.map(ids));
    let mut plan = declarer.argument_plan(argument);
    // An instance can list its groups by name instead.
    if plan.reason == Reason::Omitted {
        plan = declarer.argument_plan(SECURITY_GROUPS);
    }
    // An interface cannot have no groups, and what the provider makes of being asked for none varies.
    if plan.reason == Reason::Argument
        && code.as_ref().is_some_and(|it| it.value.is_empty() && !it.partial)
    {
        plan = plan.because(Reason::MaybeSet);
    }
    Set { code, ..attached(argument, Home::Attribute, &declarer.resource.get(argument), plan) }
}

fn attached(argument: &'static str, home: Home, groups: &Json, plan: Plan) -> Set {
    let members =
        ids(groups).into_iter().map(|member| Held { member, changed: plan, removed: plan });
    Set {
        name: SECURITY_GROUPS,
        argument,
        home,
        members: members.collect(),
        plan,
        exceptions: Vec::new(),
        code: None,
    }
}

fn ids(list: &Json) -> Vec<Member> {
    one_or_many(list).iter().filter_map(scalar).map(|id| Member::keyed(id, "")).collect()
}

//! Instances, and the parts that they come with.
//!
//! An instance's groups and source check are really its primary interface's, and can be changed
//! through either. They are declared on the interface, so that one way undoes the other.

use crate::catalog::declare::Declarer;
use crate::catalog::node::Node;
use crate::catalog::{fallback, tags};
use crate::model::{
    Declaration, DeclaredAs, Member, Reason, ResourceId, Role, SECURITY_GROUPS, Set, Setting,
    Verdict,
};

/// A volume's instances, or an instance's volumes that no state holds.
pub const ATTACHMENT: &str = "attachment";
const SOURCE_CHECK: &str = "source_dest_check";

pub const ARGUMENTS: &[&str] = &["volume_tags", "root_block_device.tags", "ebs_block_device.tags"];

/// A volume's attributes, and an instance's arguments for those of its root volume.
const ROOT_VOLUME: [(&str, &str); 4] = [
    ("size", "root_block_device.volume_size"),
    ("type", "root_block_device.volume_type"),
    ("iops", "root_block_device.iops"),
    ("throughput", "root_block_device.throughput"),
];

pub fn instance(declarer: &Declarer, mut instance: Declaration) -> Vec<Declaration> {
    let resource = declarer.resource;
    let has = |block| !Node::new(&resource.get(block)).elements().is_empty();
    for setting in &mut instance.settings {
        match setting.attribute {
            // Only a launch template lets the code omit the type.
            "instance_type" if !has("launch_template") => {
                setting.plan = declarer.plan_at(setting.argument, Reason::Argument);
            }
            SOURCE_CHECK if has("network_interface") => {
                setting.plan = declarer.plan(Reason::NeverCompared);
            }
            _ => {}
        }
    }
    instance
        .sets
        .iter_mut()
        .filter(|set| set.name == SECURITY_GROUPS)
        .for_each(|set| groups(declarer, set));

    instance.sets.push(Set::new(
        ATTACHMENT,
        ATTACHMENT,
        DeclaredAs::Mirror,
        [],
        declarer.plan(Reason::Separate),
    ));

    let parent = instance.name.clone();
    let part = |id: &str| Declaration {
        parent: Some(parent.clone()),
        ..declarer.declaration(ResourceId::ec2(id), Role::Embedded)
    };
    let volume = |(id, tags): (String, Set)| {
        let is_root = resource.text("root_block_device.volume_id").as_ref() == Some(&id);
        let settings =
            ROOT_VOLUME.into_iter().filter(|_| is_root).map(|(attribute, argument)| Setting {
                attribute,
                argument,
                declared_as: DeclaredAs::Attribute,
                value: Some(resource.text(argument).unwrap_or_default().into()),
                synonym: None,
                plan: declarer.argument_plan(argument),
                code: None,
            });
        Declaration { settings: settings.collect(), sets: vec![tags], ..part(&id) }
    };
    let mut parts: Vec<_> = tags::volumes(declarer).map(volume).collect();
    if let Some(id) = resource.text("primary_network_interface_id") {
        let settings =
            instance.settings.extract_if(.., |it| it.attribute == SOURCE_CHECK).collect();
        let sets = instance.sets.extract_if(.., |it| it.name == SECURITY_GROUPS).collect();
        parts.push(Declaration { settings, sets, ..part(&id) });
        instance.delegates =
            [SOURCE_CHECK, SECURITY_GROUPS].map(|it| (it.into(), ResourceId::ec2(&id))).into();
    }
    parts.push(instance);
    parts
}

/// A spot request mirrors the instance that fulfils it, but for that instance's tags. What a plan
/// does about a change depends on whether AWS keeps the request open.
pub fn spot_request(declarer: &Declarer, fulfilled: Declaration) -> Vec<Declaration> {
    let request =
        declarer.resource.text("id").map(|id| fallback::primary(declarer, ResourceId::ec2(id)));
    let is_open = declarer.resource.text("spot_instance_id").is_none();
    let mut declarations = if is_open { Vec::new() } else { instance(declarer, fulfilled) };
    for declaration in &mut declarations {
        declaration.sets.retain(|set| set.name == SECURITY_GROUPS);
        let settings = declaration.settings.iter_mut().map(|setting| &mut setting.plan);
        let sets = declaration.sets.iter_mut().flat_map(Set::plans_mut);
        for plan in settings.chain(sets).chain([&mut declaration.deleted]) {
            if plan.verdict() != Verdict::Ignored {
                *plan = plan.because(Reason::Requested);
            }
        }
    }
    declarations.into_iter().chain(request).collect()
}

pub fn attachment(declarer: &Declarer, mut interface: Declaration) -> Vec<Declaration> {
    let group = declarer.resource.text("security_group_id").map(|id| Member::keyed(id, ""));
    let plan = declarer.plan(Reason::Recreates);
    interface.sets.push(Set::new(
        SECURITY_GROUPS,
        SECURITY_GROUPS,
        DeclaredAs::Separate,
        group,
        plan,
    ));
    vec![interface]
}

fn groups(declarer: &Declarer, set: &mut Set) {
    // An instance can list its groups by name instead.
    if set.plan.reason == Reason::Omitted {
        set.plan = declarer.argument_plan(SECURITY_GROUPS);
    }
    // An interface cannot have no groups, and what the provider makes of being asked for none varies.
    let asks_for_none = set.code.as_ref().is_some_and(|it| it.value.is_empty() && !it.partial);
    if set.plan.reason == Reason::Argument && asks_for_none {
        set.plan = set.plan.because(Reason::MaybeSet);
    }
    set.set_plan(set.plan);
}

//! An object's own attributes beside the separate resources for the same sets.

use super::resource::{CheckedResource, kind};
use super::{Problem, listed, quoted};
use crate::drift::severity::rate;
use crate::model::{
    Basis, Declaration, DeclaredAs, EGRESS, INGRESS, Item, MANAGED_POLICIES, Member, Property,
    PropertyPath, PropertyValue, Reason, Set, Severity, TAGS, Verdict,
};

/// In other mirrors, AWS itself puts members that nothing declares.
const ONLY_BY_HAND: [&str; 5] = [INGRESS, EGRESS, "route", MANAGED_POLICIES, "inline_policy"];
/// Before version 3 of the provider, importing the parent also wrote these into the state.
const IMPORTED_ALONG: [&str; 3] = ["aws_security_group_rule", "aws_route", "aws_network_acl_rule"];

/// The code gives one set or setting both inline and in resources of its own.
pub fn mixed(checked: &CheckedResource) -> Vec<Problem> {
    let whole = &checked.whole;
    let problem = |argument: &str, rivals: Vec<&Declaration>| {
        let rivals = rivals.iter().filter(|it| !checked.is_out_of_the_code(&it.owner));
        let rivals = listed(rivals.map(|it| checked.name(&it.owner)));
        let message = format!(
            "Its {argument} is both inline and in separate resources: {rivals}. Each apply undoes \
             what the other style declares."
        );
        let fix = format!(
            "Keep one style: move the inline {argument} into separate resources and import them, \
             or move those inline and forget them with 'removed' blocks."
        );
        let severity = if argument == TAGS { Severity::Low } else { Severity::High };
        (!rivals.is_empty())
            .then(|| Problem::new("mixed-styles", severity, &whole.owner, message, fix))
    };
    let sets = whole.sets.iter().filter(|set| set.plan.basis == Basis::Source).filter_map(|set| {
        let is_removed = |member: &Member| {
            let plan = set.plan_for(&member.item.describe(set.name));
            [Reason::Inline, Reason::Argument, Reason::Tags].contains(&plan.reason)
        };
        let rivals = checked.separate(set.name).filter(|(_, it)| members(it).any(is_removed));
        problem(set.argument, rivals.map(|(piece, _)| piece).collect())
    });
    let set_inline = whole.settings.iter().filter(|it| it.plan.reason == Reason::Argument);
    let settings = set_inline.filter_map(|setting| {
        let rivals = checked.pieces.iter().filter(|it| it.declares(setting.attribute));
        problem(setting.argument.split('.').next()?, rivals.collect())
    });
    sets.chain(settings).collect()
}

/// Entries that an old `terraform import` wrote beside their parent, and that no code has.
pub fn orphans(checked: &CheckedResource) -> Vec<Problem> {
    let whole = &checked.whole;
    let entries: Vec<_> = (checked.pieces.iter())
        .filter(|it| it.owner.lineage == whole.owner.lineage)
        .filter(|it| IMPORTED_ALONG.contains(&kind(&it.owner).as_str()))
        .collect();
    // The import named them after the parent: NAME, NAME-1, NAME-2.
    let numbering = |piece: &Declaration| {
        let first = whole.owner.address.replace(&kind(&whole.owner), &kind(&piece.owner));
        let number = piece.owner.address.strip_prefix(&first)?;
        if number.is_empty() { Some(0) } else { number.strip_prefix('-')?.parse::<usize>().ok() }
    };
    let has = |number| entries.iter().any(|it| numbering(it) == Some(number));
    let inferred = !checked.has_source(&whole.owner);
    let is_orphan = |piece: &&&Declaration| {
        let is_inline =
            |set: &Set| set.declared_as == DeclaredAs::Inline && piece.declares(set.name);
        match inferred {
            true => numbering(piece).is_some() && has(0) && has(1),
            // Any other rule that has left the code is meant to go.
            false => {
                checked.is_out_of_the_code(&piece.owner)
                    && (numbering(piece).is_some() || whole.sets.iter().any(is_inline))
            }
        }
    };
    let problem = |piece: &&Declaration| {
        let items = piece.sets.iter().flat_map(|set| members(set).map(|it| words(set, &it.item)));
        let (parent, items) = (&whole.owner.address, listed(items));
        let finding = match inferred {
            true => format!(
                "It is named as an old import of {parent} names its entries. If the code lacks it,"
            ),
            false => format!(
                "It is in the state and not in the code, as an old import of {parent} leaves it, so"
            ),
        };
        let message = format!("{finding} the next plan destroys it, which removes {items}.");
        let fix = format!("terraform state rm {}", quoted(&piece.owner.address));
        Problem::new("orphaned-rule", Severity::High, &piece.owner, message, fix).inferred(inferred)
    };
    entries.iter().filter(is_orphan).map(problem).collect()
}

/// Members that a refresh has copied into a mirror, and that nothing declares.
pub fn strays(checked: &CheckedResource) -> Vec<Problem> {
    let whole = &checked.whole;
    let problem = |set: &Set, member: &Member| {
        let property = Property {
            subject: whole.name.clone(),
            path: PropertyPath::member(set.name, &member.item),
        };
        let severity = rate(
            &property,
            &PropertyValue::Absent,
            &PropertyValue::member(member),
            whole.guards_access,
        );
        let is_sure = set.declared_as == DeclaredAs::Mirror;
        let or_inline = if is_sure { "" } else { ", or is inline beside the separate resources" };
        let outlook = match is_sure && !checked.has_exclusive(set.name) {
            true => " No plan will show it.",
            false => "",
        };
        let message = format!(
            "The state has {}, which no separate resource declares. It was added by hand or by a \
             stack that was not given{or_inline}.{outlook}",
            words(set, &member.item)
        );
        let fix = "Remove it in AWS, or declare it in a resource of its own and import it. If it is \
                   already gone, run 'terraform apply -refresh-only'.";
        Problem::new("stray-member", severity, &whole.owner, message, fix.into()).inferred(!is_sure)
    };
    let mirrors = whole.sets.iter().filter(|set| is_mirror(checked, set));
    let strays = mirrors.flat_map(|set| undeclared(checked, set).map(move |member| (set, member)));
    strays.map(|(set, member)| problem(set, member)).collect()
}

fn is_mirror(checked: &CheckedResource, set: &Set) -> bool {
    let has_other_homes = checked.homes(set.name).next().is_some();
    ONLY_BY_HAND.contains(&set.name)
        && match set.declared_as {
            // Whoever ignores a set has said that something else fills it.
            DeclaredAs::Mirror => set.plan.verdict() != Verdict::Ignored,
            DeclaredAs::InlineOrMirror => has_other_homes && set.plan.reason == Reason::NoSource,
            _ => false,
        }
}

fn undeclared<'a>(checked: &'a CheckedResource, set: &'a Set) -> impl Iterator<Item = &'a Member> {
    members(set).filter(|member| {
        let is_named = |declared_as: &DeclaredAs| {
            matches!((declared_as, &member.item), (DeclaredAs::Exclusive { ids }, Item::Key(key)) if ids.contains(key))
        };
        let mut homes = checked.homes(set.name);
        !homes.any(|(_, declared_as)| is_named(&declared_as.declared_as) || members(declared_as).any(|it| it.item == member.item))
    })
}

fn members(set: &Set) -> impl Iterator<Item = &Member> {
    set.members.iter().map(|held| &held.member)
}

fn words(set: &Set, item: &Item) -> String {
    format!("{} {}", set.name, item.describe(set.name))
}

//! How the code writes a set, so that a member can be adopted in the same way.

use std::collections::BTreeMap;

use super::View;
use crate::model::{
    DeclaredAs, DeclaredMember, EGRESS, INGRESS, Property, PropertyPath, PropertyValue, Role, Set,
    Style, TAGS,
};

impl View<'_> {
    pub fn style(&self, property: &Property) -> Option<Style> {
        let (subject, name) = (&property.subject, property.path.set().filter(|set| *set != TAGS)?);
        // Both directions of a group's rules are written in one style.
        let is_akin = |set: &Set| {
            set.name == name || [set.name, name].iter().all(|it| [INGRESS, EGRESS].contains(it))
        };
        let is_stray = |set: &Set, held: &DeclaredMember| {
            let path = PropertyPath::member(set.name, &held.member.item);
            self.kept.get(&Property { subject: subject.clone(), path })
                == Some(&PropertyValue::Absent)
        };
        let is_inline = |set: &Set| match set.declared_as {
            DeclaredAs::Inline | DeclaredAs::Attribute => true,
            DeclaredAs::InlineOrMirror => {
                self.declares(subject, set) && !set.members.iter().all(|it| is_stray(set, it))
            }
            _ => false,
        };
        let (mut inline, mut kinds, mut exclusive) =
            (Vec::new(), BTreeMap::<_, usize>::new(), None);
        for (declaration, set) in self.sets(subject).filter(|(_, set)| is_akin(set)) {
            let address = &declaration.owner.address;
            match set.declared_as {
                DeclaredAs::Exclusive { .. } if set.name == name => {
                    exclusive = Some((address.clone(), set.argument.to_owned()));
                }
                _ if set.declared_as.is_separate() => {
                    *kinds.entry(kind_of(address)).or_default() += 1
                }
                _ if declaration.role != Role::Separate && is_inline(set) => inline.push(set.name),
                _ => {}
            }
        }
        let kind = kinds.into_iter().max_by_key(|(_, count)| *count).and_then(|(kind, _)| kind);
        let is_apart = kind.is_some() || exclusive.is_some();
        Some(match inline.contains(&name) || !inline.is_empty() && !is_apart {
            true => Style::Inline,
            false => Style::Separate { kind, exclusive },
        })
    }
}

fn kind_of(address: &str) -> Option<String> {
    address.parse::<crate::terraform::address::Address>().ok()?.kind().map(Into::into)
}

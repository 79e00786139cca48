//! The interpreter of a table's types: from one resource to what it declares.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use serde_json::Value as Json;

use super::Declarer;
use crate::catalog::field::{Field, Form, Ownership};
use crate::catalog::node::Node;
use crate::catalog::table::{Declares, Refine, Table, Type};
use crate::catalog::{fallback, names, schema, services, tags};
use crate::model::{
    Declaration, DeclaredAs, DeclaredMember, FromCode, Member, PlanOutcome, Reason, Role, Set,
    Setting, Value,
};

pub fn declarations(declarer: &Declarer, table: &Table, kind: &Type) -> Vec<Declaration> {
    let texts = |path: &str| {
        let each = path.split('|').map(|path| Node::new(&declarer.resource.get(path)).texts(""));
        each.into_iter().find(|texts| !texts.is_empty()).unwrap_or_default()
    };
    let named = match kind.id {
        [] if !table.key.is_empty() => names::at(table.kind, &["arn|id"], texts),
        id => names::at(table.kind, id, texts),
    };
    let declaration = |name| {
        let mut declaration = match kind.is_primary {
            true => fallback::primary(declarer, name),
            false => Declaration {
                guards_access: !declarer.names_only && fallback::guards_access(declarer.kind),
                ..declarer.declaration(name, Role::Separate)
            },
        };
        for &(field, declares, is_shared) in
            if declarer.names_only { &[] } else { places(table, kind) }
        {
            Place { declarer, field, is_shared }.declare(declares, &mut declaration);
        }
        match kind.refine {
            Some(Refine(refine, _)) => refine(declarer, declaration),
            None => vec![declaration],
        }
    };
    named.into_iter().flat_map(declaration).collect()
}

/// As [`declared`], worked out once, with whether another type may declare each instead.
fn places(table: &Table, kind: &Type) -> &'static [(&'static Field, Declares, bool)] {
    type Places = Vec<(&'static Field, Declares, bool)>;
    static ALL: LazyLock<HashMap<(&str, &str), OnceLock<Places>>> = LazyLock::new(|| {
        let types =
            services::tables().flat_map(|table| table.types.iter().map(|it| (table.kind, it.name)));
        types.map(|key| (key, OnceLock::new())).collect()
    });
    let place = |(field, declares): (&'static Field, _)| {
        (field, declares, kind.is_primary && has_piece(table, field.attribute))
    };
    let work_out = || declared(table, kind).into_iter().map(place).collect();
    ALL.get(&(table.kind, kind.name)).map_or(&[], |it| it.get_or_init(work_out))
}

/// Whether the values of an argument are compared, and so may be kept.
pub fn is_catalogued(kind: &str, path: &str) -> bool {
    let keeps = |(table, kind): &(&Table, &Type)| {
        let read = places(table, kind).iter().filter(|it| !matches!(it.0.form, Form::Hidden));
        let refined = kind.refine.iter().flat_map(|refine| refine.1);
        read.flat_map(|it| it.1.arguments()).chain(refined).any(|it| *it == path)
    };
    tags::is_catalogued(kind, path)
        || services::types(&services::current_name(kind)).iter().any(keeps)
}

/// Each attribute that a type declares, with the field that reads it and where the type keeps it.
pub fn declared(table: &Table, kind: &Type) -> Vec<(&'static Field, Declares)> {
    let mut fields: Vec<_> = table.fields().filter(|field| !field.attribute.is_empty()).collect();
    // Of several fields for one attribute, one with a reader speaks for all.
    fields.sort_by_key(|it| (it.attribute, matches!(it.form, Form::Hidden | Form::Constant(_))));
    fields.dedup_by_key(|field| field.attribute);
    let place = |field: &'static Field| {
        let attribute = field.attribute;
        let implied = schema::usage(kind.name, attribute).is_some() || has_piece(table, attribute);
        let given =
            kind.declares.iter().copied().find(|declares| declares.attribute() == attribute);
        Some((
            field,
            given.or((kind.is_primary && implied).then_some(Declares::As(attribute, attribute)))?,
        ))
    };
    fields.into_iter().filter_map(place).collect()
}

fn has_piece(table: &Table, attribute: &str) -> bool {
    let pieces = table.types.iter().filter(|kind| !kind.is_primary);
    pieces.flat_map(|kind| kind.declares).any(|declares| declares.attribute() == attribute)
}

/// One attribute of one resource.
struct Place<'a> {
    declarer: &'a Declarer<'a>,
    field: &'static Field,
    /// A resource of another type may declare it instead.
    is_shared: bool,
}

impl Place<'_> {
    fn declare(&self, declares: Declares, declaration: &mut Declaration) {
        let declarer = self.declarer;
        let exclusive = |argument| declarer.plan_at(argument, Reason::Exclusive);
        let set = match (declares, self.field.form) {
            (Declares::As(_, argument), Form::Members(..)) => self.inline(argument),
            (Declares::As(_, argument), _) => {
                return declaration.settings.push(self.setting(argument, declaration.role));
            }
            (Declares::Members(_, argument), _) => {
                let plan = declarer.plan_at(argument, Reason::Recreates);
                Set {
                    argument: self.field.attribute,
                    ..self.set(argument, DeclaredAs::Separate, plan)
                }
            }
            (Declares::Member(_, arguments), _) => self.member(arguments),
            (Declares::Exclusive(_, argument), _) => {
                self.set(argument, DeclaredAs::Exclusive { ids: Vec::new() }, exclusive(argument))
            }
            (Declares::Names(_, argument), _) => {
                let ids = Node::new(&declarer.resource.get(argument)).texts("");
                Set::new(
                    self.field.attribute,
                    argument,
                    DeclaredAs::Exclusive { ids },
                    [],
                    exclusive(argument),
                )
            }
        };
        if !(set.declared_as.is_separate() && set.members.is_empty()) {
            declaration.sets.push(set);
        }
    }

    fn ownership(&self, argument: &str) -> Reason {
        match (self.declarer.ownership(argument), self.field.ownership) {
            _ if schema::usage(self.declarer.kind, argument).is_none() => Reason::Unowned,
            (_, Ownership::Never) => Reason::NeverCompared,
            (Reason::Default, Ownership::WhereSet) => match self.declarer.argument(argument) {
                _ if self.declarer.code.is_none() => Reason::NoSource,
                Some(_) => Reason::MaybeSet,
                None => Reason::Omitted,
            },
            (Reason::Omitted | Reason::NoSource | Reason::MaybeSet, Ownership::Always) => {
                Reason::Default
            }
            (reason, _) => reason,
        }
    }

    fn setting(&self, argument: &'static str, role: Role) -> Setting {
        let Self { declarer, field, .. } = self;
        let read = |json: &Json| field.read(&Node::new(json).elements()).map(Value::from);
        let state = |path| read(&declarer.resource.get(path));
        let is_read = !matches!(field.form, Form::Hidden);
        let reason = self.ownership(argument);
        let told = declarer.code_value(argument).filter(|told| is_read && !told.partial);
        Setting {
            attribute: field.attribute,
            argument,
            declared_as: match reason {
                _ if role == Role::Separate => DeclaredAs::Own,
                Reason::Argument | Reason::Default => DeclaredAs::Attribute,
                _ if self.is_shared => DeclaredAs::Mirror,
                _ => DeclaredAs::Attribute,
            },
            value: is_read.then(|| state(argument).unwrap_or_default()),
            synonym: field.synonym.and_then(state).filter(|value| !value.is_empty()),
            plan: declarer.plan_at(argument, reason),
            code: told.and_then(|told| {
                Some(FromCode { value: read(told.value)?, ..told.map(|_| Value::default()) })
            }),
        }
    }

    /// A set in an attribute of the object's own resource.
    fn inline(&self, argument: &'static str) -> Set {
        let (declared_as, reason) = match self.ownership(argument) {
            reason if !self.is_shared => (DeclaredAs::Attribute, reason),
            Reason::Argument | Reason::Default => (DeclaredAs::Inline, Reason::Inline),
            Reason::Omitted => (DeclaredAs::Mirror, Reason::Omitted),
            Reason::Unowned => (DeclaredAs::Mirror, Reason::Separate),
            unsure => (DeclaredAs::InlineOrMirror, unsure),
        };
        let mut set = self.set(argument, declared_as, self.declarer.plan_at(argument, reason));
        // Without source, members that declare anything are taken to be inline.
        if set.declared_as == DeclaredAs::InlineOrMirror && set.plan.reason == Reason::NoSource {
            set.set_plan(set.plan.because(Reason::Inline));
        }
        set
    }

    fn set(&self, argument: &'static str, declared_as: DeclaredAs, plan: PlanOutcome) -> Set {
        let members = self.members(&self.declarer.resource.get(argument));
        let code =
            self.declarer.code_value(argument).map(|told| told.map(|json| self.members(json)));
        Set { code, ..Set::new(self.field.attribute, argument, declared_as, members, plan) }
    }

    /// A resource that is one member. The first of the arguments is the main one.
    fn member(&self, arguments: &[&'static str]) -> Set {
        let declarer = self.declarer;
        let argument = if let [only] = arguments { only } else { self.field.attribute };
        let changed =
            declarer.plan(match arguments.iter().position(|it| declarer.ignores(&[it])) {
                Some(0) => Reason::IgnoreChanges,
                Some(_) => Reason::PartlyIgnored,
                None => Reason::Argument,
            });
        let removed = declarer.plan(Reason::Recreates);
        let mut attributes = declarer.resource.all();
        let held = self.members(&attributes).into_iter().map(|member| DeclaredMember {
            member,
            changed,
            removed,
        });
        let members = held.collect();
        let code = self.overlay(&mut attributes, arguments);
        Set {
            members,
            code: code.map(|assumed| FromCode {
                value: self.members(&attributes),
                assumed,
                partial: true,
            }),
            ..Set::new(self.field.attribute, argument, DeclaredAs::Own, [], changed)
        }
    }

    /// Puts the code's values over the state's, if it tells them all. Returns whether any is assumed.
    fn overlay(&self, attributes: &mut Json, arguments: &[&str]) -> Option<bool> {
        let code = self.declarer.code?;
        let mut assumed = false;
        for argument in arguments.iter().filter(|it| code.arguments.contains_key(**it)) {
            let told = self.declarer.code_value(argument).filter(|told| !told.partial)?;
            attributes[argument] = told.value.clone();
            assumed |= told.assumed;
        }
        Some(assumed)
    }

    fn members(&self, json: &Json) -> Vec<Member> {
        self.field.members(&Node::new(json).elements()).0
    }
}

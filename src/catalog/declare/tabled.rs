//! The interpreter of a table's types: from one resource to what it declares.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use serde_json::Value as Json;

use super::Declarer;
use crate::catalog::field::{Field, Form, Ownership};
use crate::catalog::node::Node;
use crate::catalog::table::{Holds, Refine, Table, Type};
use crate::catalog::{fallback, names, schema, services, tags};
use crate::model::{Held, Holding, Home, Member, Plan, Reason, Role, Set, Setting, Told, Value};

pub fn holdings(declarer: &Declarer, table: &Table, kind: &Type) -> Vec<Holding> {
    let texts = |path: &str| {
        let each = path.split('|').map(|path| Node::new(&declarer.resource.get(path)).texts(""));
        each.into_iter().find(|texts| !texts.is_empty()).unwrap_or_default()
    };
    let named = match kind.id {
        [] if !table.key.is_empty() => names::at(table.kind, &["arn|id"], texts),
        id => names::at(table.kind, id, texts),
    };
    let holding = |name| {
        let mut holding = match kind.is_whole {
            true => fallback::whole(declarer, name),
            false => Holding {
                guards_access: !declarer.names_only && fallback::guards_access(declarer.kind),
                ..declarer.holding(name, Role::Piece)
            },
        };
        for &(field, holds, is_shared) in
            if declarer.names_only { &[] } else { places(table, kind) }
        {
            Place { declarer, field, is_shared }.declare(holds, &mut holding);
        }
        match kind.refine {
            Some(Refine(refine, _)) => refine(declarer, holding),
            None => vec![holding],
        }
    };
    named.into_iter().flat_map(holding).collect()
}

/// As [`declared`], worked out once, with whether another type may declare each instead.
fn places(table: &Table, kind: &Type) -> &'static [(&'static Field, Holds, bool)] {
    type Places = Vec<(&'static Field, Holds, bool)>;
    static ALL: LazyLock<HashMap<(&str, &str), OnceLock<Places>>> = LazyLock::new(|| {
        let types =
            services::tables().flat_map(|table| table.types.iter().map(|it| (table.kind, it.name)));
        types.map(|key| (key, OnceLock::new())).collect()
    });
    let place = |(field, holds): (&'static Field, _)| {
        (field, holds, kind.is_whole && has_piece(table, field.attribute))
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
pub fn declared(table: &Table, kind: &Type) -> Vec<(&'static Field, Holds)> {
    let mut fields: Vec<_> = table.fields().filter(|field| !field.attribute.is_empty()).collect();
    // Of several fields for one attribute, one with a reader speaks for all.
    fields.sort_by_key(|it| (it.attribute, matches!(it.form, Form::Hidden | Form::Constant(_))));
    fields.dedup_by_key(|field| field.attribute);
    let place = |field: &'static Field| {
        let attribute = field.attribute;
        let implied = schema::usage(kind.name, attribute).is_some() || has_piece(table, attribute);
        let given = kind.holds.iter().copied().find(|holds| holds.attribute() == attribute);
        Some((
            field,
            given.or((kind.is_whole && implied).then_some(Holds::As(attribute, attribute)))?,
        ))
    };
    fields.into_iter().filter_map(place).collect()
}

fn has_piece(table: &Table, attribute: &str) -> bool {
    let pieces = table.types.iter().filter(|kind| !kind.is_whole);
    pieces.flat_map(|kind| kind.holds).any(|holds| holds.attribute() == attribute)
}

/// One attribute of one resource.
struct Place<'a> {
    declarer: &'a Declarer<'a>,
    field: &'static Field,
    /// A resource of another type may declare it instead.
    is_shared: bool,
}

impl Place<'_> {
    fn declare(&self, holds: Holds, holding: &mut Holding) {
        let declarer = self.declarer;
        let exclusive = |argument| declarer.plan_at(argument, Reason::Exclusive);
        let set = match (holds, self.field.form) {
            (Holds::As(_, argument), Form::Members(..)) => self.inline(argument),
            (Holds::As(_, argument), _) => {
                return holding.settings.push(self.setting(argument, holding.role));
            }
            (Holds::Members(_, argument), _) => {
                let plan = declarer.plan_at(argument, Reason::Recreates);
                Set { argument: self.field.attribute, ..self.set(argument, Home::Separate, plan) }
            }
            (Holds::Member(_, arguments), _) => self.member(arguments),
            (Holds::Exclusive(_, argument), _) => {
                self.set(argument, Home::Exclusive { ids: Vec::new() }, exclusive(argument))
            }
            (Holds::Names(_, argument), _) => {
                let ids = Node::new(&declarer.resource.get(argument)).texts("");
                Set::new(
                    self.field.attribute,
                    argument,
                    Home::Exclusive { ids },
                    [],
                    exclusive(argument),
                )
            }
        };
        if !(set.home.is_separate() && set.members.is_empty()) {
            holding.sets.push(set);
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
        let told = declarer.told(argument).filter(|told| is_read && !told.partial);
        Setting {
            attribute: field.attribute,
            argument,
            home: match reason {
                _ if role == Role::Piece => Home::Own,
                Reason::Argument | Reason::Default => Home::Attribute,
                _ if self.is_shared => Home::Mirror,
                _ => Home::Attribute,
            },
            value: is_read.then(|| state(argument).unwrap_or_default()),
            synonym: field.synonym.and_then(state).filter(|value| !value.is_empty()),
            plan: declarer.plan_at(argument, reason),
            code: told.and_then(|told| {
                Some(Told { value: read(told.value)?, ..told.map(|_| Value::default()) })
            }),
        }
    }

    /// A set in an attribute of the object's own resource.
    fn inline(&self, argument: &'static str) -> Set {
        let (home, reason) = match self.ownership(argument) {
            reason if !self.is_shared => (Home::Attribute, reason),
            Reason::Argument | Reason::Default => (Home::Inline, Reason::Inline),
            Reason::Omitted => (Home::Mirror, Reason::Omitted),
            Reason::Unowned => (Home::Mirror, Reason::Separate),
            unsure => (Home::InlineOrMirror, unsure),
        };
        let mut set = self.set(argument, home, self.declarer.plan_at(argument, reason));
        // Without source, members that declare anything are taken to be inline.
        if set.home == Home::InlineOrMirror && set.plan.reason == Reason::NoSource {
            set.hold(set.plan.because(Reason::Inline));
        }
        set
    }

    fn set(&self, argument: &'static str, home: Home, plan: Plan) -> Set {
        let members = self.members(&self.declarer.resource.get(argument));
        let code = self.declarer.told(argument).map(|told| told.map(|json| self.members(json)));
        Set { code, ..Set::new(self.field.attribute, argument, home, members, plan) }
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
        let held =
            self.members(&attributes).into_iter().map(|member| Held { member, changed, removed });
        let members = held.collect();
        let code = self.overlay(&mut attributes, arguments);
        Set {
            members,
            code: code.map(|assumed| Told {
                value: self.members(&attributes),
                assumed,
                partial: true,
            }),
            ..Set::new(self.field.attribute, argument, Home::Own, [], changed)
        }
    }

    /// Puts the code's values over the state's, if it tells them all. Returns whether any is assumed.
    fn overlay(&self, attributes: &mut Json, arguments: &[&str]) -> Option<bool> {
        let code = self.declarer.code?;
        let mut assumed = false;
        for argument in arguments.iter().filter(|it| code.arguments.contains_key(**it)) {
            let told = self.declarer.told(argument).filter(|told| !told.partial)?;
            attributes[argument] = told.value.clone();
            assumed |= told.assumed;
        }
        Some(assumed)
    }

    fn members(&self, json: &Json) -> Vec<Member> {
        self.field.members(&Node::new(json).elements()).0
    }
}

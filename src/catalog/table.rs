//! The form of the catalogue: a table for each kind of cloud object, with the calls that change it
//! and the Terraform types that declare it. The attributes of its rows are what the types declare.

use serde_json::Value as Json;

use super::Exchange;
use super::declare::Declarer;
use super::field::Field;
use crate::model::{Change, Declaration};

pub struct Table {
    /// The service and the type in the object's ARN.
    pub kind: &'static str,
    /// Where a call names the object: a path for each part of its name. An account's one object
    /// of its kind has none.
    pub key: &'static [&'static str],
    pub types: &'static [Type],
    pub rows: &'static [Row],
    /// The calls that tag it, which the net decodes as it does for any type.
    pub tags: &'static [&'static str],
}

impl Table {
    pub fn service(&self) -> &'static str {
        self.kind.split(':').next().unwrap_or_default()
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static Field> {
        self.rows.iter().flat_map(|row| row.fields)
    }
}

pub struct Row {
    pub event: &'static str,
    pub does: Does,
    pub fields: &'static [Field],
    /// In place of the table's key.
    pub key: Option<&'static [&'static str]>,
    pub reshape: Option<fn(&mut Json)>,
    pub amend: Option<fn(&Exchange, &mut Vec<Change>)>,
}

#[derive(Clone, Copy)]
pub enum Does {
    Create,
    /// Creates the object unless it is there.
    Ensure,
    /// Takes a deletion back.
    Restore,
    Delete,
    /// Sets the fields that the call has.
    Edit,
    /// Sets every field: what the call leaves out goes back to its default.
    Put,
    /// `Ensure`, then `Put`.
    Upsert,
    /// Takes the fields away.
    Clear,
    /// A typed decoder. It returns `None` if the record names no object.
    Decode(fn(&Exchange) -> Option<Vec<Change>>),
}

pub const fn row(event: &'static str, does: Does, fields: &'static [Field]) -> Row {
    Row { event, does, fields, key: None, reshape: None, amend: None }
}

impl Row {
    /// The call names its object otherwise than the table's other calls.
    pub const fn on(self, key: &'static [&'static str]) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Rewrites an awkward request before its fields are read.
    pub const fn reshaped(self, reshape: fn(&mut Json)) -> Self {
        Self { reshape: Some(reshape), ..self }
    }

    /// Rewrites the changes afterwards.
    pub const fn amended(self, amend: fn(&Exchange, &mut Vec<Change>)) -> Self {
        Self { amend: Some(amend), ..self }
    }
}

pub struct Type {
    pub name: &'static str,
    /// The attributes that name the object, as a table's key does. With none, its ARN or id does.
    pub id: &'static [&'static str],
    /// The resource is the object, and not a piece of it.
    pub is_primary: bool,
    pub declares: &'static [Declares],
    pub refine: Option<Refine>,
}

/// Code for what the table cannot say of a type, and the arguments that it reads.
#[derive(Clone, Copy)]
pub struct Refine(pub fn(&Declarer, Declaration) -> Vec<Declaration>, pub &'static [&'static str]);

/// An attribute of the rows, and where a type keeps it.
#[derive(Clone, Copy)]
pub enum Declares {
    /// The attribute, under this argument.
    As(&'static str, &'static str),
    /// The members of a set that this argument lists.
    Members(&'static str, &'static str),
    /// The resource is one member of a set, and these arguments give that member's value.
    Member(&'static str, &'static [&'static str]),
    /// A whole set, which this argument lists.
    Exclusive(&'static str, &'static str),
    /// A whole set, whose members this argument names and other resources declare.
    Names(&'static str, &'static str),
}

/// A type that is the object. It declares each attribute of the rows that its schema has.
pub const fn primary(name: &'static str) -> Type {
    Type { name, id: &[], is_primary: true, declares: &[], refine: None }
}

/// A type that declares a part of the object which its `id` attributes name.
pub const fn separate(
    name: &'static str,
    id: &'static [&'static str],
    declares: &'static [Declares],
) -> Type {
    Type { name, id, is_primary: false, declares, refine: None }
}

impl Type {
    pub const fn named(self, id: &'static [&'static str]) -> Self {
        Self { id, ..self }
    }

    pub const fn with(self, declares: &'static [Declares]) -> Self {
        Self { declares, ..self }
    }

    pub const fn refined(
        self,
        refine: fn(&Declarer, Declaration) -> Vec<Declaration>,
        arguments: &'static [&'static str],
    ) -> Self {
        Self { refine: Some(Refine(refine, arguments)), ..self }
    }
}

impl Declares {
    pub fn attribute(self) -> &'static str {
        match self {
            Self::As(attribute, _)
            | Self::Members(attribute, _)
            | Self::Member(attribute, _)
            | Self::Exclusive(attribute, _)
            | Self::Names(attribute, _) => attribute,
        }
    }

    pub fn arguments(&self) -> &[&'static str] {
        match self {
            Self::Member(_, arguments) => arguments,
            Self::As(_, argument)
            | Self::Members(_, argument)
            | Self::Exclusive(_, argument)
            | Self::Names(_, argument) => std::slice::from_ref(argument),
        }
    }
}

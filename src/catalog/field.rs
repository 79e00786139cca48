//! A field of a row: a path in the request, and what it says of one attribute.

use super::node::Node;
use super::read;
use crate::model::Member;

/// Reads a value from a call, a state or the code alike. `None` is "not understood".
pub type Read = fn(&[Node]) -> Option<String>;
/// Reads the members in one element of a list, likewise.
pub type ReadMembers = fn(Node) -> Option<Vec<Member>>;

#[derive(Clone, Copy)]
pub struct Field {
    /// Empty for the request as a whole. The call's response is under `response`.
    pub path: &'static str,
    /// Terraform's name.
    pub attribute: &'static str,
    pub form: Form,
    /// What an empty or missing value means.
    pub default: &'static str,
    /// An attribute of the state that has another spelling of the value.
    pub synonym: Option<&'static str>,
    pub ownership: Ownership,
    /// An empty value takes the setting away, and with it any resource of its own.
    pub is_document: bool,
}

#[derive(Clone, Copy)]
pub enum Form {
    Value(Read),
    /// The call implies this value.
    Constant(&'static str),
    Members(Verb, ReadMembers),
    /// Never read, whether or not CloudTrail masks it.
    Hidden,
    /// An id by which later calls name the object, as that of an association.
    Handle,
    /// It changes nothing that Terraform declares.
    Quiet,
}

/// What a plan makes of an attribute, where the provider's code overrules its schema.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ownership {
    BySchema,
    /// It goes back to its default even where the code omits it, or its block.
    Always,
    /// Any value is accepted where the code omits it, though it is not computed.
    WhereSet,
    Never,
}

#[derive(Clone, Copy)]
pub enum Verb {
    Replace,
    Add,
    Remove,
}

const fn field(path: &'static str, attribute: &'static str, form: Form) -> Field {
    Field {
        path,
        attribute,
        form,
        default: "",
        synonym: None,
        ownership: Ownership::BySchema,
        is_document: false,
    }
}

pub const fn value(path: &'static str, attribute: &'static str, read: Read) -> Field {
    field(path, attribute, Form::Value(read))
}

pub const fn text(path: &'static str, attribute: &'static str) -> Field {
    value(path, attribute, read::text)
}

pub const fn flag(path: &'static str, attribute: &'static str) -> Field {
    value(path, attribute, read::flag).or("false")
}

pub const fn number(path: &'static str, attribute: &'static str) -> Field {
    text(path, attribute).or("0")
}

pub const fn document(path: &'static str, attribute: &'static str, read: Read) -> Field {
    Field { is_document: true, ..value(path, attribute, read) }
}

pub const fn policy(path: &'static str, attribute: &'static str) -> Field {
    document(path, attribute, read::policy)
}

pub const fn json(path: &'static str, attribute: &'static str) -> Field {
    document(path, attribute, read::json)
}

pub const fn constant(attribute: &'static str, value: &'static str) -> Field {
    field("", attribute, Form::Constant(value))
}

/// The whole of a set of ids.
pub const fn ids(path: &'static str, set: &'static str) -> Field {
    field(path, set, Form::Members(Verb::Replace, read::id))
}

pub const fn adds(path: &'static str, set: &'static str) -> Field {
    field(path, set, Form::Members(Verb::Add, read::id))
}

pub const fn removes(path: &'static str, set: &'static str) -> Field {
    field(path, set, Form::Members(Verb::Remove, read::id))
}

pub const fn hidden(path: &'static str, attribute: &'static str) -> Field {
    field(path, attribute, Form::Hidden)
}

pub const fn handle(path: &'static str) -> Field {
    field(path, "", Form::Handle)
}

pub const fn quiet(paths: &'static str) -> Field {
    field(paths, "", Form::Quiet)
}

impl Field {
    pub const fn or(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    /// For a set whose members are more than ids.
    pub const fn of(self, read: ReadMembers) -> Self {
        match self.form {
            Form::Members(verb, _) => Self { form: Form::Members(verb, read), ..self },
            _ => self,
        }
    }

    pub const fn also(self, synonym: &'static str) -> Self {
        Self { synonym: Some(synonym), ..self }
    }

    pub const fn owned(self) -> Self {
        Self { ownership: Ownership::Always, ..self }
    }

    pub const fn only_where_set(self) -> Self {
        Self { ownership: Ownership::WhereSet, ..self }
    }

    pub const fn never_compared(self) -> Self {
        Self { ownership: Ownership::Never, ..self }
    }

    /// The value of these nodes, or the default if they say nothing.
    pub fn read(&self, nodes: &[Node]) -> Option<String> {
        let text = match self.form {
            _ if nodes.iter().all(|node| node.is_blank()) => String::new(),
            Form::Value(read) => read(nodes)?,
            _ => read::text(nodes)?,
        };
        Some(if text.is_empty() { self.default.into() } else { text })
    }

    /// The members in these nodes, and whether all of them were understood.
    pub fn members(&self, nodes: &[Node]) -> (Vec<Member>, bool) {
        let Form::Members(_, read) = self.form else { return (Vec::new(), false) };
        let given = nodes.iter().filter(|node| !node.is_blank());
        let read: Vec<_> = given.map(|node| read(*node).filter(|_| !node.is_masked())).collect();
        let understood = read.iter().all(Option::is_some);
        (read.into_iter().flatten().flatten().collect(), understood)
    }
}

//! The fields of a row. Each one maps a [path](super::table#paths) in the request to an attribute.
//!
//! `text("volumeType", "type")` says that the parameter `volumeType` sets the attribute `type`.
//! Choose the constructor by what the parameter holds:
//!
//! | The parameter | Constructor |
//! |---|---|
//! | A string, a boolean or a number | [`text`], [`flag`], [`number`] |
//! | A list, a block, or anything else that needs normalizing | [`value`] |
//! | An IAM policy, other JSON, or another document | [`policy`], [`json`], [`document`] |
//! | All the members of a set | [`ids`] |
//! | Members to add to a set, or to remove from it | [`adds`], [`removes`] |
//! | None, because the event's name implies the value | [`constant`] |
//! | A secret, or a value that cannot be compared | [`hidden`] |
//! | An id by which later calls name the object | [`handle`] |
//! | Nothing that Terraform declares | [`quiet`] |
//!
//! The methods of [`Field`] then adjust it, as in
//! `text("tableClass", "table_class").or("STANDARD")`.
//!
//! A field reads both sides of the comparison. Its reader is given the value from the call, and
//! also the value from the state and the code, and must return the same text when they mean the
//! same. [`read`] has the common readers. If several fields have the same attribute, the table's
//! first one with a reader is used for the state and the code, along with its default and other
//! options.

use super::node::Node;
use super::read;
use crate::model::Member;

/// A reader, which turns the nodes at a path into the text to compare. There is one node for a
/// scalar, and one for each element of a list.
///
/// It returns `None` if it does not understand them. A call then only touches the attribute.
pub type Read = fn(&[Node]) -> Option<String>;
/// A reader for a set, which turns one element of a list into members. It returns `None` if it does
/// not understand the element.
pub type ReadMembers = fn(Node) -> Option<Vec<Member>>;

/// One parameter of a call, and the attribute that it changes.
#[derive(Clone, Copy)]
pub struct Field {
    /// Where the value is in the request. The empty path is the whole request, and the call's
    /// response is under `response`.
    pub path: &'static str,
    /// Terraform's name for the setting or set, with dots inside a block: `ttl.enabled`. It is
    /// empty for [`handle`] and [`quiet`].
    pub attribute: &'static str,
    pub form: Form,
    /// What an empty or missing value means.
    pub default: &'static str,
    /// Set by [`Field::also`].
    pub synonym: Option<&'static str>,
    pub ownership: Ownership,
    /// Whether an empty value removes the setting. An empty queue policy, for example, deletes the
    /// `aws_sqs_queue_policy` instead of changing it.
    pub is_document: bool,
}

/// How a field's parameter is read.
#[derive(Clone, Copy)]
pub enum Form {
    /// A single value.
    Value(Read),
    /// No parameter, because the call implies this value.
    Constant(&'static str),
    /// Members of a set, and what the call does with them.
    Members(Verb, ReadMembers),
    /// A value that is never read, whether or not CloudTrail masks it.
    Hidden,
    /// An EC2 id by which later calls name the object.
    Handle,
    /// A parameter that changes nothing that Terraform declares.
    Quiet,
}

/// Whether a plan reverts a change to an attribute. The provider's schema usually says, but
/// sometimes the provider's code overrules it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ownership {
    /// It is reverted if the code sets the argument. If the code omits it, it is reverted unless
    /// the argument is computed or its whole block is omitted.
    BySchema,
    /// It is reverted even if the code omits the argument or its block.
    Always,
    /// It is reverted only if the code sets the argument, although the argument is not computed.
    WhereSet,
    /// It is never reverted, because the provider does not compare it.
    Never,
}

/// What a call does to a set with the members that it lists.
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

/// A single value that `read` normalizes: `value("layers", "layers", read::list)`.
pub const fn value(path: &'static str, attribute: &'static str, read: Read) -> Field {
    field(path, attribute, Form::Value(read))
}

/// A string or number, compared as it is written. Its default is the empty string.
pub const fn text(path: &'static str, attribute: &'static str) -> Field {
    value(path, attribute, read::text)
}

/// A boolean, which may also be spelled `Enabled` or `Disabled`. Its default is `false`.
pub const fn flag(path: &'static str, attribute: &'static str) -> Field {
    value(path, attribute, read::flag).or("false")
}

/// The same as [`text`], but its default is `0`.
pub const fn number(path: &'static str, attribute: &'static str) -> Field {
    text(path, attribute).or("0")
}

/// The same as [`value`], but an empty value removes the setting.
pub const fn document(path: &'static str, attribute: &'static str, read: Read) -> Field {
    Field { is_document: true, ..value(path, attribute, read) }
}

/// An IAM policy document, compared by meaning and not by how it is written.
pub const fn policy(path: &'static str, attribute: &'static str) -> Field {
    document(path, attribute, read::policy)
}

/// A JSON document other than an IAM policy.
pub const fn json(path: &'static str, attribute: &'static str) -> Field {
    document(path, attribute, read::json)
}

/// A value that the event's name implies. `StopLogging` has `constant("enable_logging", "false")`.
pub const fn constant(attribute: &'static str, value: &'static str) -> Field {
    field("", attribute, Form::Constant(value))
}

/// A list of ids that replaces the whole set, such as a load balancer's security groups.
pub const fn ids(path: &'static str, set: &'static str) -> Field {
    field(path, set, Form::Members(Verb::Replace, read::id))
}

/// Ids that the call adds to the set, such as the `policyArn` of `AttachRolePolicy`.
pub const fn adds(path: &'static str, set: &'static str) -> Field {
    field(path, set, Form::Members(Verb::Add, read::id))
}

/// Ids that the call removes from the set.
pub const fn removes(path: &'static str, set: &'static str) -> Field {
    field(path, set, Form::Members(Verb::Remove, read::id))
}

/// A value that is never read from the call or the state, such as a password or user data. A call
/// that has the parameter touches the attribute.
pub const fn hidden(path: &'static str, attribute: &'static str) -> Field {
    field(path, attribute, Form::Hidden)
}

/// An EC2 id that becomes an alias of the object. `AssociateRouteTable` returns an association id,
/// and `DisassociateRouteTable` names the subnet by that id alone.
pub const fn handle(path: &'static str) -> Field {
    field(path, "", Form::Handle)
}

/// Parameters that change nothing that Terraform declares, such as `applyImmediately`. Separate
/// several with `|`. Unless it is listed, such a parameter marks the object as touched.
pub const fn quiet(paths: &'static str) -> Field {
    field(paths, "", Form::Quiet)
}

impl Field {
    /// Gives the value that an empty or missing one stands for, in a call, the state or the code.
    pub const fn or(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    /// Gives [`ids`], [`adds`] or [`removes`] a reader, for members that are more than ids. A route
    /// has a destination and a target, so `CreateRoute` has `adds("", ROUTE).of(route)`.
    pub const fn of(self, read: ReadMembers) -> Self {
        match self.form {
            Form::Members(verb, _) => Self { form: Form::Members(verb, read), ..self },
            _ => self,
        }
    }

    /// Names an attribute in the state whose value also counts as a match. A trail's
    /// `sns_topic_name` may be given as its `sns_topic_arn`.
    pub const fn also(self, synonym: &'static str) -> Self {
        Self { synonym: Some(synonym), ..self }
    }

    /// Says that a plan reverts a change even if the code omits the argument or its block, as it
    /// does for a Lambda function's `vpc_config`.
    pub const fn owned(self) -> Self {
        Self { ownership: Ownership::Always, ..self }
    }

    /// Says that a plan accepts any value if the code omits the argument, although the schema does
    /// not mark it as computed.
    pub const fn only_where_set(self) -> Self {
        Self { ownership: Ownership::WhereSet, ..self }
    }

    /// Says that a plan never shows a change to the attribute.
    pub const fn never_compared(self) -> Self {
        Self { ownership: Ownership::Never, ..self }
    }

    /// Reads the value in these nodes, or gives the default if they are blank. Returns `None` if
    /// the reader does not understand them.
    pub fn read(&self, nodes: &[Node]) -> Option<String> {
        let text = match self.form {
            _ if nodes.iter().all(|node| node.is_blank()) => String::new(),
            Form::Value(read) => read(nodes)?,
            _ => read::text(nodes)?,
        };
        Some(if text.is_empty() { self.default.into() } else { text })
    }

    /// Reads the members in these nodes, and also returns whether every node was understood.
    pub fn members(&self, nodes: &[Node]) -> (Vec<Member>, bool) {
        let Form::Members(_, read) = self.form else { return (Vec::new(), false) };
        let filled = nodes.iter().filter(|node| !node.is_blank());
        let results: Vec<_> =
            filled.map(|node| read(*node).filter(|_| !node.is_masked())).collect();
        let understood = results.iter().all(Option::is_some);
        (results.into_iter().flatten().flatten().collect(), understood)
    }
}

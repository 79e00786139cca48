//! A row of the catalogue, and the interpreter of the plain ones.

use super::request::{Node, is_masked};
use crate::drift::change::{Change, Op};
use crate::drift::object::Name;
use crate::shape::Member;

/// A call's name, parameters and response, out of their wrappers.
pub struct Exchange<'a> {
    pub event: &'a str,
    pub request: Node<'a>,
    pub response: Node<'a>,
}

pub struct Row {
    pub event: &'static str,
    pub does: Does,
}

pub enum Does {
    /// Creates the objects whose ids are at this path in the response.
    Create(&'static str),
    /// Deletes the objects whose ids are at this path in the request.
    Delete(&'static str),
    /// Sets fields on the object whose id is under this key.
    Set(&'static str, &'static [Field]),
    /// A typed decoder. It returns `None` if the record names no object.
    Decode(fn(&Exchange) -> Option<Vec<Change>>),
}

/// A key of the request, and the attribute that it sets.
pub struct Field(pub &'static str, pub &'static str, pub Form);

pub enum Form {
    Scalar,
    /// Never read, whether or not CloudTrail masks it.
    Secret,
    /// A whole set of ids, each under this key.
    Ids(&'static str),
}

impl Row {
    pub fn decode(&self, exchange: &Exchange) -> Option<Vec<Change>> {
        let each = |node: Node, path, op: Op| {
            let ids = node.all(path).into_iter().filter_map(Node::scalar);
            let changes: Vec<_> = ids.map(|id| Change::new(&Name::ec2(id), op.clone())).collect();
            (!changes.is_empty()).then_some(changes)
        };
        match self.does {
            Does::Create(path) => each(exchange.response, path, Op::Create),
            Does::Delete(path) => each(exchange.request, path, Op::Delete)
                .or_else(|| each(exchange.response, path, Op::Delete)),
            Does::Set(id_key, fields) => {
                let subject = Name::ec2(exchange.request.text(id_key)?);
                let ops = set(exchange.request, id_key, fields);
                Some(ops.into_iter().map(|op| Change::new(&subject, op)).collect())
            }
            Does::Decode(decode) => decode(exchange),
        }
    }
}

fn set(request: Node, id_key: &str, fields: &[Field]) -> Vec<Op> {
    let is_envelope = |key: &str| {
        [id_key, "attribute", "value", "dryRun"].iter().any(|other| other.eq_ignore_ascii_case(key))
    };
    let given =
        request.fields().filter(|(key, node)| !is_envelope(key) && !node.elements().is_empty());
    let mut given: Vec<_> = given.map(|(key, node)| (key, Some(node))).collect();
    // The older form names one attribute, and gives its value apart.
    let named = request.text("attribute");
    if let Some(name) = named.as_deref().filter(|_| given.is_empty()) {
        given.push((name, request.field("value")));
    }

    let op = |(key, node): (&str, Option<Node>)| {
        let Some(Field(_, attribute, form)) =
            fields.iter().find(|it| it.0.eq_ignore_ascii_case(key))
        else {
            return Op::Touch { attribute: None };
        };
        let attribute = (*attribute).to_owned();
        let values = match (form, node) {
            (Form::Scalar, Some(node)) => node.scalar().into_iter().collect(),
            (Form::Ids(id_key), Some(node)) => node
                .elements()
                .into_iter()
                .filter_map(|it| it.scalar().or(it.text(id_key)))
                .collect(),
            (Form::Secret, _) | (_, None) => Vec::new(),
        };
        match (form, &values[..]) {
            _ if values.iter().all(|text| is_masked(text)) => {
                Op::Touch { attribute: Some(attribute) }
            }
            (Form::Scalar, [value]) => Op::Set { attribute, value: value.into() },
            _ => Op::Replace {
                set: attribute,
                members: values.iter().map(|id| Member::keyed(id, "")).collect(),
            },
        }
    };
    match given.into_iter().map(op).collect::<Vec<_>>() {
        none if none.is_empty() => vec![Op::Touch { attribute: None }],
        ops => ops,
    }
}

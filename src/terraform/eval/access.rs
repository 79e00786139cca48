//! Reads what is inside a value: as a string, number or boolean, by key, or element by element.

use std::collections::BTreeMap;

use super::number::Number;
use super::types::Type;
use super::value::{Data, Others, Value};

/// Why an operation has no result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum NoResult {
    /// Terraform reports an error here, which `try` and `can` catch.
    Fails,
    /// Too little is known. Terraform may have a result or an error.
    Unknown,
}

pub type Outcome<T> = Result<T, NoResult>;

/// What a loop over a collection visits.
pub struct Iteration {
    /// Each key and element that is known to be there.
    pub known: Vec<(Value, Value)>,
    /// A key and element that describe the others, if there may be any.
    pub other: Option<(Value, Value)>,
}

impl Value {
    pub fn to_text(&self) -> Outcome<&str> {
        match &self.data {
            Data::Scalar(text) => Ok(text),
            Data::Unknown { .. } => Err(NoResult::Unknown),
            _ => Err(NoResult::Fails),
        }
    }

    pub fn to_number(&self) -> Outcome<Number> {
        let text = self.to_text()?;
        // Terraform also reads forms such as `inf` and `1p4`, so only the plain cases are sure.
        let may_be_a_number = text.contains(|character: char| character.is_ascii_digit())
            && text.chars().all(|character| "0123456789+-.eEpP_".contains(character))
            || text.to_lowercase().ends_with("inf");
        Number::parse(text).ok_or(if may_be_a_number { NoResult::Unknown } else { NoResult::Fails })
    }

    pub fn to_whole(&self) -> Outcome<i64> {
        self.to_number()?.whole().ok_or(NoResult::Unknown)
    }

    pub fn to_bool(&self) -> Outcome<bool> {
        match (self.to_text()?, &self.kind) {
            ("true", _) | ("1", Type::String) => Ok(true),
            ("false", _) | ("0", Type::String) => Ok(false),
            ("0" | "1", Type::Unknown) => Err(NoResult::Unknown),
            _ => Err(NoResult::Fails),
        }
    }

    /// All the elements of a tuple, list or set, in order.
    pub fn to_items(&self) -> Outcome<&[Self]> {
        match &self.data {
            Data::Items(items, Others::Nothing) => Ok(items),
            Data::Items(..) | Data::Unknown { .. } => Err(NoResult::Unknown),
            _ => Err(NoResult::Fails),
        }
    }

    /// All the entries of an object or a map.
    pub fn to_entries(&self) -> Outcome<&BTreeMap<String, Self>> {
        match &self.data {
            Data::Entries(entries, Others::Nothing) => Ok(entries),
            Data::Entries(..) | Data::Unknown { .. } => Err(NoResult::Unknown),
            _ => Err(NoResult::Fails),
        }
    }

    /// The keys and elements, as `for` sees them.
    pub fn iterate(&self) -> Outcome<Iteration> {
        let (known, other): (Vec<_>, _) = match &self.data {
            Data::Null | Data::Scalar(_) => return Err(NoResult::Fails),
            Data::Items(items, others) => {
                let position = |position| (!others.may_exist()).then_some(position);
                let entry = |(index, item)| (self.key_of(item, position(index)), item.clone());
                (items.iter().enumerate().map(entry).collect(), others.example())
            }
            Data::Entries(entries, others) => {
                let entry = |(key, value): (_, &Self)| (Self::string(key), value.clone());
                (entries.iter().map(entry).collect(), others.example())
            }
            Data::Unknown { .. } => (Vec::new(), Some(self.unknown_element(None))),
        };
        let marked =
            |(key, value): (Self, Self)| (key.marked(self.marks), value.marked(self.marks));
        Ok(Iteration {
            known: known.into_iter().map(marked).collect(),
            other: other.map(|other| marked((self.key_of(&other, None), other))),
        })
    }

    /// The key of an element: its position in a list or tuple, and the element itself in a set.
    fn key_of(&self, element: &Self, position: Option<usize>) -> Self {
        match (&self.kind, &self.data) {
            (Type::Set(_), _) => element.clone(),
            (Type::List(_) | Type::Tuple(_), _) => {
                position.map_or(Self::present(Type::Number), Self::count)
            }
            (Type::Map(_) | Type::Object(_), _) | (_, Data::Entries(..)) => {
                Self::present(Type::String)
            }
            _ if element.may_be_null() => Self::unknown(Type::Unknown).marked(element.all_marks()),
            _ => Self::present(Type::Unknown).marked(element.all_marks()),
        }
    }

    /// What the type alone says about the element with this key.
    fn unknown_element(&self, key: Option<&str>) -> Self {
        let kind = match &self.kind {
            Type::Object(attributes) => key.and_then(|key| attributes.get(key)),
            collection => collection.element(),
        };
        Self::unknown(kind.map_or(Type::Unknown, Type::with_any_unknown))
    }

    /// Evaluates `self[key]` or `self.key`, if that element is known to be there.
    pub fn get(&self, key: &Self) -> Outcome<Self> {
        let element = match &self.data {
            _ if matches!(self.kind, Type::Set(_)) => return Err(NoResult::Fails),
            Data::Entries(entries, others) => {
                let missing = if others.may_exist() { NoResult::Unknown } else { NoResult::Fails };
                entries.get(key.to_text()?).cloned().ok_or(missing)?
            }
            Data::Unknown { .. } => match (&self.kind, key.as_str()) {
                (Type::Object(attributes), Some(name)) if !attributes.contains_key(name) => {
                    return Err(NoResult::Fails);
                }
                _ => return Err(NoResult::Unknown),
            },
            _ => {
                let items = self.to_items()?;
                let position = usize::try_from(key.to_whole()?).ok();
                position.and_then(|position| items.get(position)).cloned().ok_or(NoResult::Fails)?
            }
        };
        Ok(element.marked(self.marks | key.all_marks()))
    }

    /// What is known of `self[key]` when [`Self::get`] cannot tell which element it is.
    pub fn get_unknown(&self, key: &Self) -> Self {
        let element = match (&self.data, key.as_str()) {
            (Data::Entries(_, Others::Attributes(describe)), Some(name)) => Some(describe(name)),
            (Data::Entries(_, others), Some(_)) => others.example(),
            (Data::Unknown { .. }, name) => Some(self.unknown_element(name)),
            _ => self.any_element(),
        };
        element.unwrap_or(Self::unknown(Type::Unknown)).marked(self.marks | key.all_marks())
    }

    /// What is true of every element of a collection, or `None` if it has none.
    pub fn any_element(&self) -> Option<Self> {
        let Iteration { known, other } = self.iterate().ok()?;
        known.into_iter().chain(other).map(|(_, element)| element).reduce(Self::either)
    }

    /// What is known about a value that is either `self` or `other`. For example, `var.x ? 1 : 2`
    /// is not null, and `var.x ? [1] : [2, 3]` is not empty.
    pub fn either(self, other: Self) -> Self {
        let kind = if self.kind == other.kind { self.kind.clone() } else { Type::Unknown };
        let data = match (&self.data, &other.data) {
            (Data::Null, Data::Null) => Data::Null,
            (Data::Scalar(ours), Data::Scalar(theirs)) if ours == theirs => self.data.clone(),
            (Data::Items(ours, Others::Nothing), Data::Items(theirs, Others::Nothing))
                if ours.len() == theirs.len()
                    && (ours.len() < 2 || matches!(kind, Type::List(_) | Type::Tuple(_))) =>
            {
                let pairs = ours.iter().cloned().zip(theirs.iter().cloned());
                Data::Items(
                    pairs.map(|(ours, theirs)| ours.either(theirs)).collect(),
                    Others::Nothing,
                )
            }
            (Data::Items(ours, _), Data::Items(theirs, _)) => {
                let any =
                    self.any_element().into_iter().chain(other.any_element()).reduce(Self::either);
                let at_least_one = any.clone().filter(|_| !ours.is_empty() && !theirs.is_empty());
                let others = Others::from_example(any);
                Data::Items(at_least_one.into_iter().collect(), others)
            }
            (Data::Entries(ours, our_others), Data::Entries(theirs, their_others)) => {
                let shared = ours.iter().filter_map(|(key, value)| {
                    Some((key.clone(), value.clone().either(theirs.get(key)?.clone())))
                });
                let is_complete = ours.keys().eq(theirs.keys())
                    && !our_others.may_exist()
                    && !their_others.may_exist();
                let marks = self.all_marks() | other.all_marks();
                let unknown = Others::Like(Self::unknown(Type::Unknown).marked(marks).into());
                let others = if is_complete { Others::Nothing } else { unknown };
                Data::Entries(shared.collect::<BTreeMap<_, _>>().into(), others)
            }
            _ => {
                let may_be_null = self.may_be_null() || other.may_be_null();
                let marks = self.all_marks() | other.all_marks();
                return Self::new(kind, Data::Unknown { may_be_null }).marked(marks);
            }
        };
        Self::new(kind, data).marked(self.marks | other.marks)
    }

    /// Evaluates `self == other`, or returns `None` if that is not known. Values of different types
    /// are never equal, so `1 == "1"` and `tolist([]) == []` are false.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        let pairs: Vec<_> = match (&self.data, &other.data) {
            (Data::Null, Data::Null) => return Some(true),
            (Data::Null, _) | (_, Data::Null) => {
                return (!self.may_be_null() || !other.may_be_null()).then_some(false);
            }
            (Data::Unknown { .. }, _) | (_, Data::Unknown { .. }) => return None,
            (Data::Scalar(ours), Data::Scalar(theirs)) if ours == theirs => Vec::new(),
            (Data::Items(..), Data::Items(..)) => {
                let ours = self.to_items().ok()?;
                let theirs = other.to_items().ok()?;
                if ours.len() != theirs.len() {
                    return Some(false);
                }
                ours.iter().zip(theirs).collect()
            }
            (Data::Entries(..), Data::Entries(..)) => {
                let ours = self.to_entries().ok()?;
                let theirs = other.to_entries().ok()?;
                if !ours.keys().eq(theirs.keys()) {
                    return Some(false);
                }
                ours.values().zip(theirs.values()).collect()
            }
            _ => return Some(false),
        };
        let results: Vec<_> = pairs.into_iter().map(|(ours, theirs)| ours.equals(theirs)).collect();
        let has_types = self.has_known_type() && other.has_known_type();
        if results.contains(&Some(false)) || has_types && self.kind != other.kind {
            return Some(false);
        }
        (has_types && !results.contains(&None)).then_some(true)
    }
}

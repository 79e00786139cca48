//! Expands `count` and `for_each` into the instances of a resource or module block.

use std::collections::{BTreeMap, BTreeSet};

use crate::terraform::address::Key;
use crate::terraform::eval::{Env, Iteration, Marks, Names, Others, Type, Value};
use crate::terraform::hcl::Body;

/// The limit on the instances of a block that are evaluated one by one. The rest are evaluated
/// together, as [`Key::Any`].
const MAX_INSTANCES: usize = 1000;

/// Which meta-argument a block has.
#[derive(Clone, Copy, PartialEq)]
enum Repetition {
    Single,
    Count,
    ForEach,
}

/// Something for each instance of a block.
pub struct Instances<T> {
    repetition: Repetition,
    /// If `count` or `for_each` is not certain, one with [`Key::Any`] stands for any others.
    pub by_key: BTreeMap<Option<Key>, T>,
    /// Whether the instances other than [`Key::Any`] are all that there are today.
    is_complete: bool,
    /// The marks of `count` or `for_each`.
    marks: Marks,
}

/// The `count.index` or `each` of each instance. Where the code does not say which instances there
/// are, they are those in `recorded`, if the state or the plan has any.
pub fn expand(env: &Env, body: &Body, recorded: BTreeSet<&Key>) -> Instances<Names> {
    let mut by_key = BTreeMap::new();
    let (repetition, value) = match (body.attributes.get("count"), body.attributes.get("for_each"))
    {
        (Some(count), _) => (Repetition::Count, env.value(count)),
        (None, Some(for_each)) => (Repetition::ForEach, env.value(for_each)),
        (None, None) => {
            by_key.insert(None, Names::default());
            return Instances {
                repetition: Repetition::Single,
                by_key,
                is_complete: true,
                marks: Marks::default(),
            };
        }
    };
    let names = |(key, value)| match repetition {
        Repetition::Count => Names::default()
            .with("count", Value::object([("index".into(), key)].into(), Others::Nothing)),
        _ => Names::default().with_entry("each", (key, value)),
    };
    let mut is_complete = true;
    let mut any =
        (Value::present(Type::Number), Value::unknown(Type::Unknown).marked(value.all_marks()));
    if repetition == Repetition::Count {
        let count = value.to_whole().ok().and_then(|count| usize::try_from(count).ok());
        is_complete = count.is_some_and(|count| count <= MAX_INSTANCES);
        for index in 0..count.unwrap_or_default().min(MAX_INSTANCES) {
            by_key.insert(
                Some(Key::Index(index as u64)),
                names((Value::count(index), any.1.clone())),
            );
        }
    } else {
        any.0 = Value::present(Type::String).marked(value.marks);
        let Iteration { known, other } =
            value.iterate().unwrap_or(Iteration { known: Vec::new(), other: Some(any.clone()) });
        let mut unnamed = Vec::from_iter(other.map(|(_, element)| element));
        for (key, element) in known {
            match key.as_str().filter(|_| by_key.len() < MAX_INSTANCES && !key.marks.sensitive) {
                Some(name) => {
                    drop(by_key.insert(Some(Key::Name(name.into())), names((key.clone(), element))))
                }
                None => unnamed.push(element),
            }
        }
        if let Some(element) = unnamed.into_iter().reduce(Value::either) {
            is_complete = false;
            any.1 = element;
        }
    }
    if !is_complete || value.marks.follows_cloud {
        by_key.insert(Some(Key::Any), names(any.clone()));
    }
    if !is_complete && (1..=MAX_INSTANCES).contains(&recorded.len()) {
        is_complete = true;
        for key in recorded {
            let entry = match (key, repetition) {
                (Key::Index(index), Repetition::Count) => {
                    (Value::count(*index as usize), any.1.clone())
                }
                (Key::Name(name), Repetition::ForEach) => {
                    let key = Value::string(name).marked(value.marks);
                    let is_set = matches!(value.kind, Type::Set(_));
                    (key.clone(), if is_set { key } else { any.1.clone() })
                }
                // The code has changed since the state was written.
                _ => {
                    is_complete = false;
                    continue;
                }
            };
            by_key.entry(Some(key.clone())).or_insert_with(|| names(entry));
        }
    }
    Instances { repetition, by_key, is_complete, marks: value.marks }
}

impl<T> Instances<T> {
    pub fn map<U>(self, mut convert: impl FnMut(&Option<Key>, T) -> U) -> Instances<U> {
        let Self { repetition, by_key, is_complete, marks } = self;
        let convert = |(key, item)| {
            let converted = convert(&key, item);
            (key, converted)
        };
        Instances {
            repetition,
            by_key: by_key.into_iter().map(convert).collect(),
            is_complete,
            marks,
        }
    }

    pub fn is_counted(&self) -> bool {
        self.repetition == Repetition::Count
    }

    /// What a reference to the whole block gives: its one instance, a tuple of them for `count`, or
    /// an object of them for `for_each`.
    pub fn value(&self, value_of: impl Fn(&Option<Key>, &T) -> Value) -> Value {
        let mut items = Vec::new();
        let mut entries = BTreeMap::new();
        let mut others = Others::Nothing;
        for (key, instance) in &self.by_key {
            match key {
                None => return value_of(key, instance),
                Some(Key::Index(_)) => items.push(value_of(key, instance)),
                Some(Key::Name(name)) => {
                    drop(entries.insert(name.clone(), value_of(key, instance)))
                }
                Some(Key::Any) if self.is_complete => {}
                Some(Key::Any) => others = Others::Like(value_of(key, instance).into()),
            }
        }
        match self.repetition {
            Repetition::Count => Value::partial_tuple(items, others).marked(self.marks),
            _ => Value::object(entries, others).marked(self.marks),
        }
    }
}

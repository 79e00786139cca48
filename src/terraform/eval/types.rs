//! Terraform's types, and the one type that several values are converted to when they meet in a
//! conditional or a collection.

use std::collections::BTreeMap;
use std::rc::Rc;

/// The type of a value, or a variable's type constraint.
#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    String,
    Number,
    Bool,
    List(Rc<Type>),
    Set(Rc<Type>),
    Map(Rc<Type>),
    Tuple(Rc<[Type]>),
    Object(Rc<BTreeMap<String, Type>>),
    /// `any` in a constraint. It is also the type of a plain `null`.
    Any,
    /// Terraform knows the type, but driftwire does not. A JSON array in a state may be a list or a
    /// set, and the `1` in `true ? 1 : aws_x.y.z` may have been converted to `"1"`.
    Unknown,
}

impl Type {
    pub fn list(element: Self) -> Self {
        Self::List(element.into())
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }

    /// The type of the elements of a list, set or map.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The types of the elements or attributes.
    fn children(&self) -> Vec<&Self> {
        match self {
            Self::Tuple(elements) => elements.iter().collect(),
            Self::Object(attributes) => attributes.values().collect(),
            _ => self.element().into_iter().collect(),
        }
    }

    /// Whether this type is `other`, or has it anywhere inside.
    pub fn contains(&self, other: &Self) -> bool {
        self == other || self.children().iter().any(|child| child.contains(other))
    }

    /// The type of an unknown value that satisfies this constraint.
    pub fn with_any_unknown(&self) -> Self {
        let inner = Self::with_any_unknown;
        match self {
            Self::Any => Self::Unknown,
            Self::List(element) => Self::List(inner(element).into()),
            Self::Set(element) => Self::Set(inner(element).into()),
            Self::Map(element) => Self::Map(inner(element).into()),
            Self::Tuple(elements) => Self::Tuple(elements.iter().map(inner).collect()),
            Self::Object(attributes) => Self::Object(Rc::new(
                attributes.iter().map(|(name, kind)| (name.clone(), inner(kind))).collect(),
            )),
            other => other.clone(),
        }
    }
}

/// The type that Terraform converts values of all these types to. A number and a string give a
/// string, and tuples of different lengths give a list.
///
/// Returns `None` if there is no such type, or if the rules are too intricate to be sure of it.
pub fn unify(types: &[&Type]) -> Option<Type> {
    let all = |test: fn(&Type) -> bool| types.iter().all(|kind| test(kind));
    let Some(&first) = types.first() else { return Some(Type::Any) };
    if types.iter().all(|kind| *kind == first) {
        return Some(first.clone());
    } else if all(|kind| kind.is_primitive() || matches!(kind, Type::Any | Type::Unknown)) {
        return unify_primitives(types);
    } else if types.iter().any(|kind| matches!(kind, Type::Any | Type::Unknown)) {
        return Some(Type::Unknown);
    }
    let children: Vec<_> = types.iter().map(|kind| kind.children()).collect();
    let element = || unify(&children.concat()).map(Rc::new);
    let column =
        |position: usize| unify(&children.iter().map(|row| row[position]).collect::<Vec<_>>());
    let has_shape_of_first = |kind: &&Type| match (first, kind) {
        (Type::Tuple(ours), Type::Tuple(theirs)) => ours.len() == theirs.len(),
        (Type::Object(ours), Type::Object(theirs)) => ours.keys().eq(theirs.keys()),
        _ => false,
    };
    match (first, types.iter().all(has_shape_of_first)) {
        (Type::Tuple(elements), true) => {
            (0..elements.len()).map(column).collect::<Option<_>>().map(Type::Tuple)
        }
        (Type::Object(attributes), true) => {
            let attribute =
                |(position, name): (usize, &String)| Some((name.clone(), column(position)?));
            let attributes = attributes.keys().enumerate().map(attribute).collect::<Option<_>>();
            attributes.map(Rc::new).map(Type::Object)
        }
        _ if all(|kind| matches!(kind, Type::Tuple(_) | Type::List(_))) => {
            element().map(Type::List)
        }
        _ if all(|kind| matches!(kind, Type::Object(_) | Type::Map(_))) => element().map(Type::Map),
        _ if all(|kind| matches!(kind, Type::Set(_))) => element().map(Type::Set),
        // Where a set meets a list or a tuple, Terraform picks one of the given types as it is.
        _ if all(|kind| matches!(kind, Type::Set(_) | Type::List(_) | Type::Tuple(_))) => {
            let has_list = types.iter().any(|kind| matches!(kind, Type::List(_)));
            let unified = if has_list { Type::List(element()?) } else { Type::Set(element()?) };
            types.contains(&&unified).then_some(unified)
        }
        _ => None,
    }
}

fn unify_primitives(types: &[&Type]) -> Option<Type> {
    let has = |kind: Type| types.contains(&&kind);
    match (has(Type::Number), has(Type::Bool)) {
        _ if has(Type::String) => Some(Type::String),
        _ if has(Type::Unknown) => Some(Type::Unknown),
        (true, true) => None,
        (true, false) => Some(Type::Number),
        (false, _) => Some(Type::Bool),
    }
}

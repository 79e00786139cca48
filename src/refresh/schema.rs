//! A resource type's schema, as far as comparing and planning need it.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::terraform::state::Resource;

/// The schema of one resource type, or of the provider's own settings.
#[derive(Debug, Clone)]
pub struct Schema {
    pub version: u64,
    /// Always an object.
    pub shape: Shape,
}

/// The type of a value. A nested block is an object, or a list or set of them.
#[derive(Debug, Clone)]
pub enum Shape {
    Scalar,
    List(Box<Shape>),
    Set(Box<Shape>),
    Map(Box<Shape>),
    Object(BTreeMap<String, Field>),
}

/// An attribute or a nested block.
#[derive(Debug, Clone)]
pub struct Field {
    pub shape: Shape,
    pub usage: Usage,
    pub is_sensitive: bool,
    pub is_deprecated: bool,
}

/// Who gives a field its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Required,
    /// If the code omits it, a plan empties it or puts it back to its default.
    Optional,
    /// If the code omits it, a plan accepts what AWS has.
    OptionalComputed,
    /// Only AWS, or no one: a write-only argument is never stored.
    Computed,
    /// An optional block. The schema does not say which of the two optional kinds it is.
    Block,
    RequiredBlock,
}

impl Schema {
    /// Whether the code can choose the resource's region, as it can from version 6 of the provider.
    pub fn has_region_argument(&self) -> bool {
        self.shape
            .fields()
            .any(|(name, field)| name == "region" && field.usage == Usage::OptionalComputed)
    }

    /// Whether the resource was written by a newer provider than this schema's.
    pub fn is_older_than(&self, resource: &Resource) -> bool {
        let Shape::Object(fields) = &self.shape else { return false };
        let attributes = resource.all();
        let attributes = attributes.as_object().into_iter().flatten();
        let mut filled =
            attributes.filter(|(name, value)| !super::values::is_zero(value) && *name != "id");
        // Only a major version removes attributes, and version 6 gave most types a `region`.
        let is_later_major = fields.contains_key("region") && !resource.has("region");
        self.version < resource.schema_version
            || self.version == resource.schema_version
                && !is_later_major
                && filled.any(|(name, _)| !fields.contains_key(name))
    }
}

impl Shape {
    /// Reads a type in Terraform's JSON notation, such as `["set", "string"]`.
    pub fn of_type(json: &Json) -> Self {
        let inner = || Box::new(Self::of_type(&json[1]));
        match json[0].as_str() {
            Some("list") => Self::List(inner()),
            Some("set") => Self::Set(inner()),
            Some("map") => Self::Map(inner()),
            Some("object") => {
                let field = |(name, kind): (&String, _)| {
                    (name.clone(), Field::new(Self::of_type(kind), Usage::Optional))
                };
                Self::Object(json[1].as_object().into_iter().flatten().map(field).collect())
            }
            _ => Self::Scalar,
        }
    }

    /// The fields of an object, or of the objects in a collection.
    pub fn fields(&self) -> impl Iterator<Item = (&String, &Field)> {
        let mut shape = self;
        while let Self::List(inner) | Self::Set(inner) | Self::Map(inner) = shape {
            shape = inner;
        }
        let fields = if let Self::Object(fields) = shape { Some(fields) } else { None };
        fields.into_iter().flatten()
    }

    /// Those of [`Self::fields`] that the code can set.
    pub fn arguments(&self) -> impl Iterator<Item = (&String, &Field)> {
        self.fields().filter(|(_, field)| field.usage != Usage::Computed)
    }

    /// An object in which nothing is set. The provider needs every field to be present.
    pub fn empty_object(&self) -> Json {
        self.fields().map(|(name, field)| (name.clone(), field.unset())).collect()
    }
}

impl Field {
    pub fn new(shape: Shape, usage: Usage) -> Self {
        Self { shape, usage, is_sensitive: false, is_deprecated: false }
    }

    pub fn is_block(&self) -> bool {
        matches!(self.usage, Usage::Block | Usage::RequiredBlock)
    }

    /// The value that Terraform sends if the code omits the field.
    pub fn unset(&self) -> Json {
        match self.shape {
            Shape::List(_) | Shape::Set(_) if self.is_block() => Json::Array(Vec::new()),
            Shape::Map(_) if self.is_block() => Json::Object(Default::default()),
            _ => Json::Null,
        }
    }
}

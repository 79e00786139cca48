//! Which arguments are optional and computed, and of which type, from the AWS provider's own schema.
//!
//! `make schema` writes the table for every type that the catalogue names.

use std::collections::HashMap;
use std::sync::LazyLock;

static ARGUMENTS: LazyLock<HashMap<(&str, &str), [&str; 2]>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut columns = line.split('\t');
        Some(((columns.next()?, columns.next()?), [columns.next()?, columns.next()?]))
    };
    include_str!("schema.tsv").lines().filter_map(row).collect()
});

/// `required`, `optional`, `optional+computed`, `computed` or `block`.
pub fn usage(kind: &str, path: &str) -> Option<&'static str> {
    ARGUMENTS.get(&(kind, path)).map(|[usage, _]| *usage)
}

/// `string`, `number`, `bool`, `list`, `set`, `map`, `object` or `block`.
pub fn shape(kind: &str, path: &str) -> Option<&'static str> {
    ARGUMENTS.get(&(kind, path)).map(|[_, shape]| *shape)
}

/// Whether the provider accepts any value for an argument that the code omits.
pub fn is_computed(kind: &str, path: &str) -> bool {
    !matches!(usage(kind, path), Some("required" | "optional"))
}

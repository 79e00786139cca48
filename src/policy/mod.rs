//! Rego policies: over plans, over states presented as plans, and over findings.

mod findings;
mod input;
mod mask;
mod overlay;
mod rego;
mod set;
mod target;

use std::collections::BTreeMap;

pub use self::findings::FindingPolicies;
pub use self::input::Run;
pub use self::overlay::Drift;
pub use self::set::{Level, PolicySet};
pub use self::target::{Ruling, Target};

/// The text of a folder's files, by their paths within it.
pub type Files = BTreeMap<String, String>;

/// Whether a file of this name may be part of a folder of policies.
pub fn is_source(name: &str) -> bool {
    let endings = [".rego", ".json", ".yaml", ".yml", ".hcl", ".sentinel"];
    endings.iter().any(|it| name.ends_with(it)) && !name.ends_with("_test.rego")
}

/// Why a policy gave no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", place.as_ref().map(|it| format!("{it}: ")).unwrap_or_default())]
pub struct Fault {
    /// A file, or a file and a line.
    place: Option<String>,
    /// It may quote the input.
    cause: String,
    is_timeout: bool,
}

impl Fault {
    fn new(cause: impl ToString) -> Self {
        Self { place: None, cause: cause.to_string(), is_timeout: false }
    }

    fn at(place: impl ToString, cause: impl ToString) -> Self {
        Self { place: Some(place.to_string()), ..Self::new(cause) }
    }
}

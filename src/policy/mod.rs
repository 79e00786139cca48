//! Runs Rego policies.
//!
//! A [`PolicySet`] checks a [`Target`], which is a plan, or a state presented as a plan. The
//! ledger's [`DriftOverlay`] can be added to it first. [`FindingPolicies`] rate and route findings.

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
pub use self::overlay::DriftOverlay;
pub use self::set::{Level, PolicySet};
pub use self::target::{PolicyResult, Target};

/// The text of each file in a policy folder, by its path within that folder.
pub type Files = BTreeMap<String, String>;

/// Whether a file with this name should be read from a policy folder.
pub fn is_source(name: &str) -> bool {
    let extensions = [".rego", ".json", ".yaml", ".yml", ".hcl", ".sentinel"];
    extensions.iter().any(|extension| name.ends_with(extension)) && !name.ends_with("_test.rego")
}

/// Why a policy could not be loaded or evaluated.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", location.as_ref().map(|location| format!("{location}: ")).unwrap_or_default())]
pub struct PolicyError {
    /// A file, or `file:line`.
    location: Option<String>,
    /// This may quote the policy's input, and so may contain a secret.
    cause: String,
    is_timeout: bool,
}

impl PolicyError {
    fn new(cause: impl ToString) -> Self {
        Self { location: None, cause: cause.to_string(), is_timeout: false }
    }

    fn at(location: impl ToString, cause: impl ToString) -> Self {
        Self { location: Some(location.to_string()), ..Self::new(cause) }
    }
}

//! What must hold of any input to each of driftwire's readers, besides that nothing panics.

#![allow(dead_code, unused_imports, reason = "the readers use only part of what is included")]

mod addresses;
mod events;
mod hcl;
mod mutator;
mod plan;
mod skimming;
mod state;

pub use self::addresses::addresses;
pub use self::events::events;
pub use self::hcl::hcl;
pub use self::mutator::mutate;
pub use self::plan::plan;
pub use self::state::state;

#[path = "../../../src/catalog/mod.rs"]
mod catalog;
#[path = "../../../src/config/mod.rs"]
mod config;
#[path = "../../../src/drift/mod.rs"]
mod drift;
#[path = "../../../src/event/mod.rs"]
mod event;
#[path = "../../../src/json/mod.rs"]
mod json;
#[path = "../../../src/shape/mod.rs"]
mod shape;
#[path = "../../../src/terraform/mod.rs"]
mod terraform;
#[path = "../../../src/text.rs"]
mod text;
#[path = "../../../src/threads.rs"]
mod threads;

// The modules above name these two, which no reader reaches and which would bring in Rego.

mod policy {
    use std::collections::BTreeMap;

    use crate::drift::finding::Finding;

    #[derive(Debug)]
    pub enum Triage {}

    impl Triage {
        pub fn apply(&self, _: &mut Finding, _: &BTreeMap<&str, &str>) -> Option<String> {
            match *self {}
        }
    }
}

mod render {
    pub fn inert(_: &str) -> String {
        unreachable!()
    }
}

//! Terraform's own files: addresses, state, plans, and the facts that only the code can tell.

pub mod address;
pub mod facts;
pub mod plan;
pub mod source;
pub mod state;
pub mod write;

//! Terraform's own files: addresses, state, and the facts that only the code can tell.

pub mod address;
pub mod facts;
pub mod source;
pub mod state;
pub mod write;

//! Reads Terraform's addresses, states, plans and code, and writes snippets of HCL.

pub mod address;
pub mod facts;
pub mod plan;
pub mod source;
pub mod state;
pub mod write;

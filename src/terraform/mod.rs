//! Reads Terraform's addresses, states, plans and code, and writes snippets of HCL.

pub mod address;
mod eval;
pub mod facts;
pub mod hcl;
pub mod plan;
pub mod source;
pub mod state;
pub mod write;

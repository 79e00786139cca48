//! An event-driven Terraform drift responder.
//!
//! The `driftwire` command and the Lambda's `bootstrap` are [`cli::main`] and [`lambda::main`].
//! The stable interfaces are the command line, the JSON of a [`Finding`] and the Terraform module.

// Pure: no network, files or clock.
mod catalog;
mod config;
mod doctor;
mod drift;
mod event;
mod json;
mod pieces;
mod policy;
mod render;
mod review;
mod shape;
mod terraform;
mod text;

// The one use case, and its adapters.
mod aws;
mod local;
mod responder;
mod sinks;
mod threads;

pub mod cli;
pub mod lambda;

pub use drift::finding::{Acknowledgement, Finding, Kind, Severity, Status};
pub use drift::verdict::{Basis, Verdict};
pub use event::{Actor, Via};

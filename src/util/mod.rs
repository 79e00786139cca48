//! Helpers that know nothing of Terraform or AWS.

pub mod chunks;
pub mod json;
pub mod text;
pub mod threads;

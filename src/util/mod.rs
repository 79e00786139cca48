//! Helpers that know nothing of Terraform or AWS.

pub mod json;
pub mod pieces;
pub mod text;
pub mod threads;

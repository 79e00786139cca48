//! The `driftwire` command, run as a user would run it. One binary, because linking is slow.

// Every function here is test code, which clippy can tell only of those marked `#[test]`.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod bad_input;
mod cases;
mod commands;
mod coverage;
mod deployment;
mod doctor;
mod findings;
mod inputs;
mod ledger;
mod limits;
mod moto;
mod plan;
mod policy;
mod report;
mod run;
mod s3;
mod scan;
mod states;

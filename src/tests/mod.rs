//! Tests that run several layers together, on in-memory states, ledgers and sinks.

// Helpers that build CloudTrail records and states, and run them through a responder.
mod calls;
mod states;
mod world;

mod contract;
mod drift;
mod every_type;
mod layers;
mod service;

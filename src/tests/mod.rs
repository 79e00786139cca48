//! Tests that run several layers together, on in-memory states, ledgers and sinks.

// What the tests are written with.
mod calls;
mod states;
mod world;

mod contract;
mod drift;
mod layers;
mod service;

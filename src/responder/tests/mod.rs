//! The engine from record to alert, as the Lambda runs it: one event at a time into a ledger.

mod adoptions;
mod associations;
mod by_design;
mod calls;
mod config;
mod contract;
mod instances;
mod life;
mod names;
mod net;
mod outbox;
mod properties;
mod remedies;
mod rules;
mod secrets;
mod service;
mod states;
mod tags;
mod terraform;
mod unmanaged;
mod world;

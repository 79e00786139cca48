//! The engine from record to alert, as the Lambda runs it: one event at a time into a ledger.

mod calls;
mod config;
mod instances;
mod life;
mod outbox;
mod properties;
mod remedies;
mod rules;
mod secrets;
mod states;
mod tags;
mod terraform;
mod world;

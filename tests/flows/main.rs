//! The main flows, through the real binary.

#![expect(clippy::unwrap_used, reason = "test helpers")]

mod causes;
mod commands;
mod deciding;
mod defaults;
mod durability;
mod explorer;
mod guides;
mod judge;
mod options;
mod parity;
mod rules;
mod sandbox;
mod server;
mod tasks;
mod teaching;
mod terminal;

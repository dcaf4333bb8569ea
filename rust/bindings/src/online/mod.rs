//! Bindings of online persuasion: posterior tables, simulations and live senders.

pub mod arrays;
mod custom;
pub mod live;
pub mod simulation;
pub mod table;

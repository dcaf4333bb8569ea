//! Exact equilibrium analysis of the noisy game.
//!
//! In the noisy game the sender's message is replaced, with probability `noise`, by one drawn
//! uniformly. Every comparison is made in floats if an error bound decides it, and otherwise in
//! integers.
//!
//! - `best_response` computes the receiver's action for a pool of states.
//! - `verification` decides whether one policy is an equilibrium.
//! - `search` counts, lists and optimises equilibria.
//! - `mechanisms` finds the best outcomes under mediation and delegation.

mod best_response;
mod efg;
mod limits;
mod mechanisms;
mod noise;
mod pooling;
mod search;
mod verification;

pub use efg::to_efg;
pub use mechanisms::{Mechanism, MechanismSearch, Protocol};
pub use noise::{MessageNoise, OffPath};
pub use pooling::Pooling;
pub use search::{
    Equilibrium, EquilibriumClass, EquilibriumSearch, EquilibriumTable, Objective, TieRule,
};
pub use verification::{
    Checker, ExactPolicy, NoiseRange, Root, SenderDeviation, check_extended_policies,
    find_noise_ranges,
};

//! Cheap talk between a learning sender and a receiver (Calvano, Possnig and Tolvanen, 2024).
//!
//! [`simulate`] runs an [`Experiment`]: a [`Game`] and two [`agents`]. [`equilibrium`] computes the
//! exact benchmarks that the outcome is compared with.

pub mod agents;
mod backends;
mod channel;
pub mod equilibrium;
mod experiment;
pub mod game;
mod information;
pub mod likelihood;
pub mod metrics;
mod partition;
mod partition_times;
mod pools;
mod random;
mod response;
mod simulation;

pub use agents::{Receiver, Sender};
pub use backends::{Linearization, MAX_RELATIVE_RESIDUAL};
pub use experiment::{Dynamics, Experiment, Phase, Snapshots};
pub use game::float::PlayerId;
pub use game::{Game, GameSpec};
pub use partition::{LowerPools, Partition};
pub use partition_times::PartitionTimes;
pub use simulation::{
    Checkpoint, ExtendedStatistics, Options, Run, RunStatistics, RunningMean, SenderSnapshot,
    Snapshot, SnapshotAverages, TracedPeriod, TracedSender, find_sweeps, resume, simulate, trace,
    validate,
};

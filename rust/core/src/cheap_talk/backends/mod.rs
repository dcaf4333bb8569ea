//! The loops that advance runs. All give the same bytes, and differ in scope and speed.
//!
//! A [`Backend`] loads checkpoints into a [`Batch`], which runs periods and returns the state for
//! new checkpoints. The scalar backend runs any agents, and is the oracle for the others. Removing
//! a faster backend's directory and its entry in [`BACKENDS`] only makes the library slower.

mod batched;
mod context;
mod cuda;
mod epsilon_greedy;
pub(super) mod expected;
mod lanes;
pub(super) mod scalar;
mod shared_draws;
mod unchecked;
mod urns;

use std::ops::RangeInclusive;

pub(super) use context::{PhaseContext, RunInput};
pub use expected::{Linearization, MAX_RELATIVE_RESIDUAL};
pub(super) use shared_draws::SharedDrawsBackend;

use super::agents::AgentState;
use super::experiment::TimedPhase;
use super::game::Points;
use super::metrics::Policies;
use super::{ExtendedStatistics, PartitionTimes, RunStatistics};
use crate::{Error, Rational, Result};

/// What must be equal among the phases of a batch.
#[derive(Eq, Hash, PartialEq)]
pub(super) enum SharingKey<'a> {
    /// The numbers of states and of messages.
    Dimensions([usize; 2]),
    /// The prior, and the values of the states and of the messages.
    Spaces(&'a [Rational], [&'a Points; 2]),
}

/// A way to advance runs.
pub(super) trait Backend: Sync {
    /// The name by which `Options::backend` selects it.
    fn name(&self) -> &'static str;

    /// Whether it can run `phase`, given that the game has no extension.
    fn supports(&self, phase: &TimedPhase) -> bool;

    /// Whether it implements the extensions of a game.
    fn supports_extensions(&self) -> bool {
        false
    }

    /// Whether it can run `phase`.
    fn can_run(&self, phase: &TimedPhase) -> bool {
        (phase.game.extension().is_none() || self.supports_extensions()) && self.supports(phase)
    }

    /// The error for a caller who requested this backend for a `phase` that it does not support.
    fn create_unsupported_error(&self, _phase: &TimedPhase) -> Error {
        Error::Invalid(format!(
            "backend is {:?}, which does not support this experiment",
            self.name()
        ))
    }

    /// Runs of different experiments may share a batch if their phases have the same key.
    fn get_sharing_key<'a>(&self, _phase: &TimedPhase<'a>) -> Option<SharingKey<'a>> {
        None
    }

    /// The run counts of the batches for which it is the fastest choice. No batch may be larger.
    fn batch_size_range(&self, phase: &TimedPhase) -> RangeInclusive<usize>;

    /// The working memory of one run in bytes.
    fn estimate_memory(&self, phase: &TimedPhase) -> f64;

    /// Loads `runs`, which have completed equally many periods. They are in one phase, or in phases
    /// with one sharing key.
    fn load_batch<'a>(&self, runs: &[RunInput<'a, '_>]) -> Result<Box<dyn Batch + 'a>>;
}

/// Runs that advance together. `run` is an index into the slice that they were loaded from.
pub(super) trait Batch {
    /// Advances every run until it has completed `end` periods.
    fn run_periods(&mut self, end: u64) -> Result<()>;

    fn get_statistics(&self, run: usize) -> RunStatistics;

    /// The further counters of a batch of one run of an extended game.
    fn get_extended_statistics(&self) -> Option<ExtendedStatistics> {
        None
    }

    /// The states of the sender and of the receiver.
    fn save_agents(&mut self, run: usize) -> Result<[AgentState; 2]>;

    /// The policies that the agents would follow in `period` if they learned nothing more.
    fn get_policies(&mut self, run: usize, period: u64) -> Result<Policies>;

    /// The time in each partition, if the experiment records it.
    fn get_partition_times(&self, run: usize) -> Option<&PartitionTimes>;

    /// False if the backend has already found that the proof of a final partition fails.
    fn may_be_final(&self, _run: usize) -> bool {
        true
    }
}

/// In order of preference.
const BACKENDS: &[&dyn Backend] = &[
    &epsilon_greedy::EpsilonGreedyBackend,
    &urns::UrnBackend,
    &batched::BatchedBackend,
    &scalar::ScalarBackend,
    &expected::ExpectedBackend,
    &SharedDrawsBackend,
    &cuda::CUDA_BACKEND,
    #[cfg(test)]
    &cuda::HOST_BACKEND,
];

/// Whether `backend`, which supports `phase`, can put runs of `other` in the same batch.
pub(super) fn can_share_batch(
    backend: &dyn Backend,
    phase: &TimedPhase,
    other: &TimedPhase,
) -> bool {
    let key = backend.get_sharing_key(phase);
    key.is_some() && backend.can_run(other) && key == backend.get_sharing_key(other)
}

/// The backend called `requested`, or else the fastest for `phase`. `count_runs` gives the number
/// of runs that a backend could batch.
pub(super) fn select_backend(
    phase: &TimedPhase,
    count_runs: impl Fn(&dyn Backend) -> usize,
    requested: Option<&str>,
) -> Result<&'static dyn Backend> {
    let mut backends = BACKENDS.iter().copied();
    if let Some(name) = requested {
        return match backends.find(|backend| backend.name() == name) {
            Some(backend) if backend.can_run(phase) => Ok(backend),
            Some(backend) => Err(backend.create_unsupported_error(phase)),
            None => Err(Error::Invalid(format!("backend is {name:?}; no backend has that name"))),
        };
    }
    let is_suitable = |backend: &&dyn Backend| {
        backend.can_run(phase) && count_runs(*backend) >= *backend.batch_size_range(phase).start()
    };
    backends.find(is_suitable).ok_or_else(|| {
        Error::Invalid(
            "dynamics is 'expected', which needs a QLearner, Exp3 or Urn as the sender, and a \
             QReceiver, an Urn, or a Bayesian, empirical or naive receiver; use simulate for other \
             agents"
                .into(),
        )
    })
}

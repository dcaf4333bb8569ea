//! The online learning algorithms, and the specifications from which they are built.
//!
//! To add one, implement [`Learner`] and either [`FullFeedbackLearner`] or
//! [`PartialFeedbackLearner`] in a new module, and add a variant to [`LearnerSpec`].

mod block_exploration;
mod change_detection;
mod custom;
mod guarded_thompson;
mod hedge;
mod learning_rate;
mod linear_bandit;
mod perturbed_leader;
mod population;
mod thompson;
mod traits;

use std::sync::Arc;

use serde::Deserialize;

use block_exploration::BlockExploration;
pub use block_exploration::{BlockDiagnostics, BlockPlan, BlockRule, BlockSpec};
use custom::CustomAdapter;
pub use custom::{CustomLearner, CustomScheme};
use guarded_thompson::GuardedThompson;
use hedge::Hedge;
use linear_bandit::LinearBandit;
use perturbed_leader::PerturbedLeader;
use thompson::Thompson;
pub use thompson::ThompsonSpec;
pub use traits::{
    AnyLearner, Diagnostics, EventTiming, FullFeedbackLearner, Learner, LearnerContext,
    Observation, PartialFeedbackLearner, UpdateBounds,
};

use super::{ActionCountTable, PosteriorTable};
use crate::persuasion::{Game, Response};
use crate::{Result, TaskContext, ensure};

/// A learning algorithm and its parameters.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LearnerSpec {
    /// Full feedback: exponential weights over the extreme schemes.
    Hedge {
        /// The maximum number of extreme schemes to enumerate.
        limit: Option<usize>,
    },
    /// Full feedback: follow the perturbed leader.
    PerturbedLeader {
        /// Whether to follow the lazy leader, which re-solves only when a count leaves a grid cell.
        lazy: bool,
    },
    /// Partial feedback: the paper's Algorithm 1.
    BlockExploration(BlockSpec),
    /// Partial feedback: exponential weights over the posteriors, with least-squares estimates.
    LinearBandit,
    /// Partial feedback: Thompson sampling of the type weights.
    Thompson(ThompsonSpec),
    /// Partial feedback, and the default: Thompson sampling with a learned margin and a regret bound.
    GuardedThompson {
        /// A pseudo-count for each type, which is added to the default prior.
        prior: Option<Vec<f64>>,
    },
    /// Full feedback: the [`CustomLearner`] in [`BuildOptions`].
    CustomFull,
    /// Partial feedback: the [`CustomLearner`] in [`BuildOptions`].
    CustomPartial,
}

/// Inputs to [`LearnerSpec::build_learner`] that are not parameters of the algorithm.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// The number of rounds, if it is known in advance, as in a simulation.
    pub round_count: Option<u64>,
    /// The implementation of [`LearnerSpec::CustomFull`] or [`LearnerSpec::CustomPartial`].
    pub custom_learner: Option<Arc<dyn CustomLearner>>,
    /// Observations from before the first round.
    pub history: ActionCountTable,
    /// The number of later events by which every event has feedback, if there is a timeout.
    pub max_delay: Option<u64>,
}

impl LearnerSpec {
    /// The response model that the learner assumes of the receivers.
    pub fn assumed_response(&self) -> Response {
        match self {
            Self::Thompson(spec) => spec.assumed_response(),
            _ => Response::Exact,
        }
    }

    /// Whether the learner needs every candidate posterior, rather than a solver.
    pub fn needs_complete_table(&self) -> bool {
        !matches!(self, Self::GuardedThompson { .. })
    }

    /// Builds the table that the learner needs. More than `limit` posteriors is an error.
    pub fn build_table(
        &self,
        game: Arc<Game>,
        limit: Option<usize>,
        task: &TaskContext,
    ) -> Result<PosteriorTable> {
        match self.needs_complete_table() {
            true => PosteriorTable::new(game, &self.assumed_response(), limit, task),
            false => PosteriorTable::new_compact(game, limit, task),
        }
    }

    /// Checks the parameters for a game with `type_count` types, without enumerating posteriors.
    pub fn validate_parameters(&self, type_count: usize) -> Result<()> {
        match self {
            Self::Hedge { limit } => {
                ensure!(*limit != Some(0), "limit is 0; expected at least 1");
                Ok(())
            }
            Self::BlockExploration(spec) => spec.validate_parameters(type_count),
            Self::Thompson(spec) => spec.validate_parameters(type_count),
            Self::GuardedThompson { prior } => {
                population::validate_prior(prior.as_deref(), type_count)
            }
            Self::PerturbedLeader { .. }
            | Self::LinearBandit
            | Self::CustomFull
            | Self::CustomPartial => Ok(()),
        }
    }

    /// Builds the learner in its initial state. `table` is from [`Self::build_table`].
    pub fn build_learner(
        &self,
        table: &PosteriorTable,
        options: &BuildOptions,
        task: &TaskContext,
    ) -> Result<AnyLearner> {
        use AnyLearner::{Full, Partial};
        self.validate_parameters(table.type_count())?;
        Ok(match self {
            Self::Hedge { limit } => Full(Box::new(Hedge::new(*limit, table, task)?)),
            Self::PerturbedLeader { lazy } => Full(Box::new(PerturbedLeader::new(*lazy, table))),
            Self::BlockExploration(spec) => {
                Partial(Box::new(BlockExploration::new(spec, table, options, task)?))
            }
            Self::LinearBandit => Partial(Box::new(LinearBandit::new(table, task)?)),
            Self::Thompson(spec) => Partial(Box::new(Thompson::new(spec, table, &options.history))),
            Self::GuardedThompson { prior } => {
                Partial(Box::new(GuardedThompson::new(prior.as_deref(), table, options, task)?))
            }
            Self::CustomFull => Full(Box::new(CustomAdapter::new(options)?)),
            Self::CustomPartial => Partial(Box::new(CustomAdapter::new(options)?)),
        })
    }
}

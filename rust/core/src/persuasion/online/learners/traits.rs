//! The learner interface: one trait for each kind of feedback.

use std::fmt::Debug;
use std::sync::Arc;

use serde_json::Value;

use super::BlockDiagnostics;
use crate::numeric::random::Rng;
use crate::persuasion::online::{
    ActionCountTable, Commitment, PosteriorTable, StateReader, StateWriter,
};
use crate::{Result, TaskContext};

/// The resources that a learner may use in a round.
pub struct LearnerContext<'a> {
    /// The game's candidate posteriors.
    pub table: &'a PosteriorTable,
    /// The random stream reserved for the learner.
    pub rng: &'a mut Rng,
    /// Cancellation and the SIMD instruction set.
    pub task: &'a TaskContext,
}

/// When an event was sent, and when its feedback arrived.
#[derive(Clone, Copy, Debug)]
pub struct EventTiming {
    /// The number of events that were sent before this one.
    pub event_index: u64,
    /// The number of events that have been sent when the feedback arrives.
    pub sent_count: u64,
    /// No event with a lower index can still have feedback.
    pub first_pending_index: u64,
}

/// The partial feedback of one round.
///
/// It may be delayed, so `scheme` need not be the current scheme. Receivers may make mistakes, so
/// `action` need not be any type's best response.
pub struct Observation<'a> {
    /// The scheme from which the signal was sampled.
    pub scheme: &'a Arc<Commitment>,
    /// The index of the signal in `scheme`.
    pub signal_index: usize,
    /// The receiver's action.
    pub action: u32,
    /// `None` if the feedback cannot be out of order, or its event is unknown.
    pub timing: Option<EventTiming>,
}

impl Observation<'_> {
    /// The posterior that the signal induced.
    pub fn posterior(&self) -> u32 {
        self.scheme.signals[self.signal_index].posterior
    }
}

/// Bounds on the frequency vectors with which a full-feedback learner is updated.
///
/// The *spread* of an update is the best scheme's payoff against it minus the worst scheme's.
#[derive(Clone, Copy, Debug)]
pub struct UpdateBounds {
    /// The maximum spread.
    pub max_spread: f64,
    /// An upper bound on the root mean square of the spread.
    pub rms_spread: f64,
    /// An upper bound on the root mean square of the 1-norm.
    pub rms_norm: f64,
}

impl UpdateBounds {
    /// The bounds when every update is the indicator of one type.
    pub const SINGLE_TYPE: Self = Self { max_spread: 1.0, rms_spread: 1.0, rms_norm: 1.0 };
}

/// The internal state that a partial-feedback learner exposes for reporting.
#[derive(Clone, Copy, Debug, Default)]
pub struct Diagnostics<'a> {
    /// The observations on which the learner's current estimate rests, if it keeps them.
    pub action_counts: Option<&'a ActionCountTable>,
    /// The latest block, if the learner explores in blocks.
    pub block: Option<BlockDiagnostics<'a>>,
    /// The number of times that the learner has discarded its observations after a change.
    pub reset_count: u64,
    /// The algorithm that chooses the schemes, if the learner can switch between several.
    pub active_learner: Option<&'static str>,
    /// The advantage that the schemes leave a receiver who would be indifferent, in its payoff units.
    pub margin: f64,
}

/// The operations common to all learners: choosing schemes, and checkpointing.
///
/// A learner also implements [`FullFeedbackLearner`] or [`PartialFeedbackLearner`].
pub trait Learner: Debug + Send + Sync {
    /// Updates `scheme`, which holds the previous scheme, to that of the next round. It is called
    /// before the first round, when `scheme` is empty, and before each round that follows feedback.
    fn commit_scheme(
        &mut self,
        scheme: &mut Arc<Commitment>,
        context: &mut LearnerContext,
    ) -> Result<()>;

    /// The index of the signal to send in `state`, by default [`Commitment::sample_signal`].
    fn select_signal(&self, scheme: &Commitment, state: usize, variate: f64) -> Result<usize> {
        Ok(scheme.sample_signal(state, variate))
    }

    /// Serializes the learned state. Posterior indices must go through `writer`.
    fn save_state(&self, writer: &mut StateWriter) -> Value;

    /// Restores the output of [`Self::save_state`] into a newly built learner. `state` is
    /// untrusted input, so every length and range must be validated.
    fn load_state(
        &mut self,
        state: Value,
        reader: &StateReader,
        context: &mut LearnerContext,
    ) -> Result<()>;
}

/// A learner that observes the receiver's type.
pub trait FullFeedbackLearner: Learner {
    /// Copies a newly built learner for one run. `rng` is that run's learner stream.
    fn clone_for_run(&self, rng: &mut Rng) -> Result<Box<dyn FullFeedbackLearner>>;

    /// Updates the learner with the type of one receiver.
    fn observe_type(&mut self, type_index: usize, context: &mut LearnerContext) -> Result<()>;

    /// Updates the learner with a weight for each type. Estimated weights may be negative.
    fn observe_frequencies(
        &mut self,
        frequencies: &[f64],
        context: &mut LearnerContext,
    ) -> Result<()>;

    /// An upper bound on the expected total regret, in rescaled payoffs, of `update_count` updates
    /// within `bounds`. `None` if no bound is proved.
    fn compute_regret_bound(&self, update_count: u64, bounds: &UpdateBounds) -> Option<f64>;

    /// The natural logarithm of the number of extreme schemes, if the learner enumerates them.
    fn log_scheme_count(&self) -> Option<f64>;
}

/// A learner that observes only the receiver's action.
pub trait PartialFeedbackLearner: Learner {
    /// Copies a newly built learner for one run. `rng` is that run's learner stream.
    fn clone_for_run(&self, rng: &mut Rng) -> Result<Box<dyn PartialFeedbackLearner>>;

    /// Updates the learner with the action of one receiver.
    fn observe_action(
        &mut self,
        observation: &Observation,
        context: &mut LearnerContext,
    ) -> Result<()>;

    /// An upper bound on the expected total regret, in rescaled payoffs, of `round_count` rounds.
    /// `None` if no bound is proved.
    fn compute_regret_bound(&self, round_count: u64) -> Option<f64>;

    /// The internal state that simulations and live senders report.
    fn diagnostics(&self) -> Diagnostics<'_>;
}

/// A learner of either kind. Callers match on it to deliver the right feedback.
#[derive(Debug)]
pub enum AnyLearner {
    /// It observes types.
    Full(Box<dyn FullFeedbackLearner>),
    /// It observes actions.
    Partial(Box<dyn PartialFeedbackLearner>),
}

impl AnyLearner {
    /// The operations that do not depend on the kind of feedback.
    #[inline]
    pub fn as_learner(&self) -> &dyn Learner {
        match self {
            Self::Full(learner) => &**learner,
            Self::Partial(learner) => &**learner,
        }
    }

    /// The mutable form of [`Self::as_learner`].
    #[inline]
    pub fn as_learner_mut(&mut self) -> &mut dyn Learner {
        match self {
            Self::Full(learner) => &mut **learner,
            Self::Partial(learner) => &mut **learner,
        }
    }

    /// Copies a newly built learner for one run. `rng` is that run's learner stream.
    pub fn clone_for_run(&self, rng: &mut Rng) -> Result<Self> {
        Ok(match self {
            Self::Full(learner) => Self::Full(learner.clone_for_run(rng)?),
            Self::Partial(learner) => Self::Partial(learner.clone_for_run(rng)?),
        })
    }

    /// The learner's bound on the expected total regret of `round_count` rounds, if it has one.
    pub fn compute_regret_bound(&self, round_count: u64) -> Option<f64> {
        match self {
            Self::Full(learner) => {
                learner.compute_regret_bound(round_count, &UpdateBounds::SINGLE_TYPE)
            }
            Self::Partial(learner) => learner.compute_regret_bound(round_count),
        }
    }

    /// The learner's diagnostics, which are empty under full feedback.
    pub fn diagnostics(&self) -> Diagnostics<'_> {
        match self {
            Self::Full(_) => Diagnostics::default(),
            Self::Partial(learner) => learner.diagnostics(),
        }
    }
}

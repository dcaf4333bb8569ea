//! Adapts a learner that the caller implements through callbacks to the learner traits.

use std::fmt::Debug;
use std::sync::Arc;

use serde_json::Value;

use super::{
    BuildOptions, Diagnostics, FullFeedbackLearner, Learner, LearnerContext, Observation,
    PartialFeedbackLearner, UpdateBounds,
};
use crate::numeric::exact::IBig;
use crate::numeric::random::Rng;
use crate::persuasion::online::{Commitment, StateReader, StateWriter};
use crate::{Error, Result, ensure};

/// A scheme with arbitrary posteriors. The caller guarantees that their mean is the prior.
#[derive(Debug)]
pub struct CustomScheme {
    /// The probability of each signal.
    pub probabilities: Vec<f64>,
    /// The posteriors, indexed by signal and then by state.
    pub beliefs: Vec<f64>,
    /// The best responses, indexed by signal and then by type.
    pub actions: Vec<u32>,
    /// Integers proportional to each posterior. It may be empty if the receivers are exact.
    pub masses: Vec<Vec<IBig>>,
}

/// The callbacks of a learner that is implemented outside this crate, such as in Python.
///
/// Only the `observe_*` methods for the feedback that its specification names are called.
pub trait CustomLearner: Debug + Send + Sync {
    /// Copies the learner for one run, with a `seed` for its own random numbers.
    fn clone_for_run(&self, seed: u64) -> Result<Arc<dyn CustomLearner>>;
    /// The scheme of the next round, or `None` to keep the previous scheme.
    fn commit_scheme(&self) -> Result<Option<CustomScheme>>;
    /// The index of the signal to send in `state`, or `None` to have it sampled from the scheme.
    fn select_signal(&self, state: usize) -> Result<Option<usize>>;
    /// Full feedback: the receiver's type.
    fn observe_type(&self, type_index: usize) -> Result<()>;
    /// Full feedback inside Algorithm 1: an estimate, of any sign, of each type's frequency.
    fn observe_frequencies(&self, frequencies: &[f64]) -> Result<()>;
    /// Partial feedback: the signal that was sent and the receiver's action.
    fn observe_action(&self, signal_index: usize, action: u32) -> Result<()>;
}

/// Forwards the learner traits to a [`CustomLearner`] and validates what it returns.
#[derive(Debug)]
pub struct CustomAdapter(Arc<dyn CustomLearner>);

impl CustomAdapter {
    pub fn new(options: &BuildOptions) -> Result<Self> {
        options.custom_learner.clone().map(Self).ok_or_else(|| {
            Error::Invalid(
                "custom_learner is None; a custom learner specification requires one".into(),
            )
        })
    }

    /// The seed has 53 bits, so that it is exact in any language's numbers.
    fn clone_with_seed(&self, rng: &mut Rng) -> Result<Self> {
        self.0.clone_for_run(rng.next_u64() >> 11).map(Self)
    }
}

impl Learner for CustomAdapter {
    fn commit_scheme(
        &mut self,
        scheme: &mut Arc<Commitment>,
        context: &mut LearnerContext,
    ) -> Result<()> {
        if let Some(CustomScheme { probabilities, beliefs, actions, masses }) =
            self.0.commit_scheme()?
        {
            let (table, signal_count) = (context.table, probabilities.len());
            let (state_count, type_count) = (table.state_count(), table.type_count());
            ensure!(
                beliefs.len() == signal_count * state_count,
                "the learner's beliefs have {} entries; expected {signal_count} signals × {state_count} states",
                beliefs.len()
            );
            let action_count = table.action_count();
            ensure!(
                actions.len() == signal_count * type_count
                    && actions.iter().all(|&action| (action as usize) < action_count),
                "the learner's actions are {actions:?}; expected {signal_count} signals × \
                 {type_count} types, with indices below {action_count}"
            );
            let table = table.with_posteriors(beliefs, actions);
            *scheme = Arc::new(Commitment::from_custom_posteriors(
                table,
                masses,
                Vec::new(),
                probabilities,
            ));
        }
        ensure!(
            !scheme.signals.is_empty(),
            "the learner's scheme has 0 signals; expected at least 1"
        );
        Ok(())
    }

    fn select_signal(&self, scheme: &Commitment, state: usize, variate: f64) -> Result<usize> {
        let Some(signal_index) = self.0.select_signal(state)? else {
            return Ok(scheme.sample_signal(state, variate));
        };
        let is_possible = (scheme.signals.get(signal_index).zip(scheme.custom_posteriors.as_ref()))
            .is_some_and(|(signal, custom)| custom.table.belief(signal.posterior)[state] > 0.0);
        ensure!(
            is_possible,
            "the learner sent signal {signal_index}, which its scheme never sends in state {state}"
        );
        Ok(signal_index)
    }

    fn save_state(&self, _: &mut StateWriter) -> Value {
        Value::Null
    }

    fn load_state(&mut self, _: Value, _: &StateReader, _: &mut LearnerContext) -> Result<()> {
        Err(Error::Invalid("a custom learner cannot be restored from a checkpoint".into()))
    }
}

impl FullFeedbackLearner for CustomAdapter {
    fn clone_for_run(&self, rng: &mut Rng) -> Result<Box<dyn FullFeedbackLearner>> {
        Ok(Box::new(self.clone_with_seed(rng)?))
    }

    fn observe_type(&mut self, type_index: usize, _: &mut LearnerContext) -> Result<()> {
        self.0.observe_type(type_index)
    }

    fn observe_frequencies(&mut self, frequencies: &[f64], _: &mut LearnerContext) -> Result<()> {
        self.0.observe_frequencies(frequencies)
    }

    fn compute_regret_bound(&self, _: u64, _: &UpdateBounds) -> Option<f64> {
        None
    }

    fn log_scheme_count(&self) -> Option<f64> {
        None
    }
}

impl PartialFeedbackLearner for CustomAdapter {
    fn clone_for_run(&self, rng: &mut Rng) -> Result<Box<dyn PartialFeedbackLearner>> {
        Ok(Box::new(self.clone_with_seed(rng)?))
    }

    fn observe_action(&mut self, observation: &Observation, _: &mut LearnerContext) -> Result<()> {
        self.0.observe_action(observation.signal_index, observation.action)
    }

    fn compute_regret_bound(&self, _: u64) -> Option<f64> {
        None
    }

    fn diagnostics(&self) -> Diagnostics<'_> {
        Diagnostics::default()
    }
}

//! The commit, signal and observe protocol of a round, shared by simulations and live senders.

use std::sync::Arc;

use super::learners::{AnyLearner, EventTiming, FullFeedbackLearner, LearnerContext, Observation};
use super::{Commitment, PosteriorTable};
use crate::numeric::random::Rng;
use crate::{Error, Result, TaskContext};

/// The independent random streams of a run. The discriminant is part of the stream's key.
#[derive(Clone, Copy)]
pub enum RngPurpose {
    Types,
    States,
    Signals,
    Learner,
    Actions,
}

impl RngPurpose {
    pub fn create_rng(self, seed: u64, run_index: u64) -> Rng {
        Rng::new(seed, run_index, self as u64)
    }
}

/// A learner with its current scheme and random streams. The scheme changes only after feedback.
#[derive(Debug)]
pub struct OnlineSender {
    pub table: Arc<PosteriorTable>,
    pub learner: AnyLearner,
    pub scheme: Arc<Commitment>,
    /// Whether the learner has chosen `scheme` since its latest feedback.
    pub is_committed: bool,
    pub learner_rng: Rng,
    pub signal_rng: Rng,
}

impl OnlineSender {
    /// The sender of run `run_index`, with a copy of `initial_learner`.
    pub fn new(
        table: Arc<PosteriorTable>,
        initial_learner: &AnyLearner,
        seed: u64,
        run_index: u64,
    ) -> Result<Self> {
        let mut learner_rng = RngPurpose::Learner.create_rng(seed, run_index);
        Ok(Self {
            learner: initial_learner.clone_for_run(&mut learner_rng)?,
            signal_rng: RngPurpose::Signals.create_rng(seed, run_index),
            scheme: Arc::default(),
            is_committed: false,
            learner_rng,
            table,
        })
    }

    /// Has the learner choose a scheme, unless it has done so since its latest feedback.
    #[inline]
    pub fn commit_scheme(&mut self, task: &TaskContext) -> Result<()> {
        if !self.is_committed {
            let context =
                &mut LearnerContext { table: &self.table, rng: &mut self.learner_rng, task };
            self.learner.as_learner_mut().commit_scheme(&mut self.scheme, context)?;
            self.is_committed = true;
        }
        Ok(())
    }

    /// Samples the index of the signal to send in `state` from the current scheme.
    #[inline]
    pub fn sample_signal(&mut self, state: usize) -> Result<usize> {
        let variate = self.signal_rng.next_f64() * self.table.prior()[state];
        self.learner.as_learner().select_signal(&self.scheme, state, variate)
    }

    /// Whether the learner observes types rather than actions.
    #[inline]
    pub fn has_full_feedback(&self) -> bool {
        matches!(self.learner, AnyLearner::Full(_))
    }

    /// Calls `update` on a full-feedback learner. With any other it fails and changes nothing.
    #[inline]
    pub fn deliver_full_feedback(
        &mut self,
        task: &TaskContext,
        update: impl FnOnce(&mut dyn FullFeedbackLearner, &mut LearnerContext) -> Result<()>,
    ) -> Result<()> {
        let AnyLearner::Full(learner) = &mut self.learner else {
            return Err(self.create_feedback_error());
        };
        self.is_committed = false;
        update(
            &mut **learner,
            &mut LearnerContext { table: &self.table, rng: &mut self.learner_rng, task },
        )
    }

    /// Gives a partial-feedback learner the `action` that followed signal `signal_index` of
    /// `scheme`, by default the current scheme. With any other learner it fails and changes nothing.
    #[inline]
    pub fn deliver_action(
        &mut self,
        scheme: Option<&Arc<Commitment>>,
        signal_index: usize,
        action: u32,
        timing: Option<EventTiming>,
        task: &TaskContext,
    ) -> Result<()> {
        let AnyLearner::Partial(learner) = &mut self.learner else {
            return Err(self.create_feedback_error());
        };
        self.is_committed = false;
        let observation =
            Observation { scheme: scheme.unwrap_or(&self.scheme), signal_index, action, timing };
        let context = &mut LearnerContext { table: &self.table, rng: &mut self.learner_rng, task };
        learner.observe_action(&observation, context)
    }

    /// The error for feedback of the kind that the learner does not take.
    #[cold]
    pub fn create_feedback_error(&self) -> Error {
        let message = match self.learner {
            AnyLearner::Full(_) => "this learner's feedback is the type; call observe_type",
            AnyLearner::Partial(_) => {
                "this learner's feedback is the action; call observe or observe_action"
            }
        };
        Error::Invalid(message.into())
    }
}

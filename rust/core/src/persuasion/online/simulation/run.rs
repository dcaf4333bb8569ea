//! The simulation loop of one run: commit, signal, respond and deliver feedback.

use std::sync::Arc;

use super::categorical::Categorical;
use super::delay::DelayQueues;
use super::experiment::Environment;
use super::receivers::Receivers;
use super::type_sequence::TypeSequence;
use crate::numeric::random::Rng;
use crate::persuasion::online::Commitment;
use crate::persuasion::online::learners::EventTiming;
use crate::persuasion::online::sender::{OnlineSender, RngPurpose};
use crate::{Result, TaskContext};

/// The number of rounds whose types and states are sampled at once. Their payoffs are summed
/// before they are added to the totals, which limits rounding error.
const BATCH_SIZE: usize = 1024;

/// Everything that either kind of learner may observe of one round.
struct RoundFeedback {
    type_index: usize,
    signal_index: usize,
    action: u32,
    /// The round's scheme, if partial feedback is delayed. Otherwise it is not retained, so that
    /// the learner can modify it in place.
    scheme: Option<Arc<Commitment>>,
}

/// A sender, the random inputs that it faces, and its running totals.
pub struct OnlineRun<'a> {
    pub environment: &'a Environment<'a>,
    pub sender: OnlineSender,
    pub receivers: Receivers<'a>,
    type_sequence: TypeSequence,
    type_rng: Rng,
    state_distribution: Categorical,
    state_rng: Rng,
    /// `None` if all feedback is immediate.
    delayed_feedback: Option<DelayQueues<RoundFeedback>>,
    /// The number of rounds played.
    pub round_count: u64,
    /// The number of receivers of each type.
    pub type_counts: Vec<u64>,
    /// The sum of the schemes' rescaled expected payoffs, ignoring mistakes.
    pub expected_payoff_total: f64,
    /// The sum of the realized payoffs, in game units.
    pub realized_payoff_total: f64,
}

impl<'a> OnlineRun<'a> {
    pub fn new(environment: &'a Environment, run_index: u64) -> Result<Self> {
        let (table, seed) = (&environment.table, environment.experiment.seed);
        let delay = &environment.experiment.delay;
        Ok(Self {
            environment,
            sender: OnlineSender::new(
                table.clone(),
                &environment.initial_learner,
                seed,
                run_index,
            )?,
            receivers: Receivers::new(environment, RngPurpose::Actions.create_rng(seed, run_index)),
            type_sequence: environment.initial_sequence.clone(),
            type_rng: RngPurpose::Types.create_rng(seed, run_index),
            state_distribution: Categorical::new(table.prior()),
            state_rng: RngPurpose::States.create_rng(seed, run_index),
            delayed_feedback: (delay.max() > 0).then(|| DelayQueues::new(delay)),
            round_count: 0,
            type_counts: vec![0; table.type_count()],
            expected_payoff_total: 0.0,
            realized_payoff_total: 0.0,
        })
    }

    /// Plays rounds until `round_count` reaches `end_round`.
    pub fn run_until(&mut self, end_round: u64, task: &TaskContext) -> Result<()> {
        let game = &*self.environment.table.game;
        let (mut type_indices, mut states) = ([0; BATCH_SIZE], [0; BATCH_SIZE]);
        while self.round_count < end_round {
            let batch_size = (end_round - self.round_count).min(BATCH_SIZE as u64) as usize;
            self.type_sequence.fill_types(&mut type_indices[..batch_size], &mut self.type_rng);
            self.state_distribution.fill_samples(&mut states[..batch_size], &mut self.state_rng);
            let (mut expected_sum, mut realized_sum) = (0.0, 0.0);
            let inputs = type_indices[..batch_size].iter().zip(&states);
            for (round_index, (&type_index, &state)) in (self.round_count..).zip(inputs) {
                task.check_cancelled()?;
                let (expected_payoff, action) =
                    self.run_round(round_index, type_index as usize, state as usize, task)?;
                expected_sum += expected_payoff;
                realized_sum += game.sender_payoffs(action as usize)[state as usize];
            }
            self.expected_payoff_total += expected_sum;
            self.realized_payoff_total += realized_sum;
            self.round_count += batch_size as u64;
            task.report_progress(batch_size as u64)?;
        }
        Ok(())
    }

    /// Plays one round. Returns the scheme's rescaled expected payoff and the receiver's action.
    #[inline]
    fn run_round(
        &mut self,
        round_index: u64,
        type_index: usize,
        state: usize,
        task: &TaskContext,
    ) -> Result<(f64, u32)> {
        self.sender.commit_scheme(task)?;
        let signal_index = self.sender.sample_signal(state)?;
        let (expected_payoff, action) = self.receivers.respond_to_signal(
            &self.sender.scheme,
            signal_index,
            type_index,
            task,
        )?;
        self.type_counts[type_index] += 1;
        let feedback = RoundFeedback { type_index, signal_index, action, scheme: None };
        match &mut self.delayed_feedback {
            None => feedback.deliver(&mut self.sender, None, task)?,
            Some(queues) => feedback.enqueue(queues, round_index, &mut self.sender, task)?,
        }
        Ok((expected_payoff, action))
    }
}

impl RoundFeedback {
    /// Queues the feedback of round `round_index`, and delivers all that is due in that round.
    fn enqueue(
        self,
        queues: &mut DelayQueues<Self>,
        round_index: u64,
        sender: &mut OnlineSender,
        task: &TaskContext,
    ) -> Result<()> {
        let scheme = (!sender.has_full_feedback()).then(|| sender.scheme.clone());
        queues.push(round_index, self.action, Self { scheme, ..self });
        while let Some((event_index, feedback)) = queues.pop(round_index) {
            feedback.deliver(
                sender,
                Some(EventTiming {
                    event_index,
                    sent_count: round_index + 1,
                    first_pending_index: 0,
                }),
                task,
            )?;
        }
        Ok(())
    }

    #[inline(always)]
    fn deliver(
        self,
        sender: &mut OnlineSender,
        timing: Option<EventTiming>,
        task: &TaskContext,
    ) -> Result<()> {
        let Self { type_index, signal_index, action, scheme } = self;
        if sender.has_full_feedback() {
            sender.deliver_full_feedback(task, |learner, context| {
                learner.observe_type(type_index, context)
            })
        } else {
            sender.deliver_action(scheme.as_ref(), signal_index, action, timing, task)
        }
    }
}

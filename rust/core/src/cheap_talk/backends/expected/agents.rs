//! The expectation of an agent's update, computed with the agent's ordinary rule.

use crate::Result;
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::receiver::{ReceiverAgent, RespondingReceiver, ResponseRule};
use crate::cheap_talk::agents::strategy::Strategy;
use crate::cheap_talk::agents::tabular::{Feedback, RowView, TabularAgent, TabularRule, sampling};
use crate::cheap_talk::agents::{
    Agent, AgentContext, AgentState, AgentVisitor, Clock, ReceiverVisitor,
};
use crate::cheap_talk::backends::RunInput;
use crate::numeric::math::add_scaled;

/// The expectations for one observation and choice.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    /// The probability of the observation.
    pub frequency: f64,
    /// The probability of the choice given the observation.
    pub probability: f64,
    pub reward: f64,
}

/// A tabular agent under expected dynamics. `outcomes` is by observation and choice.
pub(super) trait ExpectedLearner: Agent {
    /// Starts a period, and fills in [`Outcome::probability`].
    fn fill_probabilities(&mut self, clock: Clock, outcomes: &mut [Outcome]);

    /// Adds the discounted expected value of the next observation, which is drawn from `prior`.
    fn add_continuation(&self, prior: &[f64], outcomes: &mut [Outcome]);

    /// Moves every row by its expected change. `buffers` are at least as long as a row.
    fn apply_expected_update(
        &mut self,
        period: u64,
        outcomes: &[Outcome],
        buffers: &mut [Vec<f64>; 2],
    );

    /// For each value, its row's maximum and the change that alters the policy substantially.
    /// It is `None` if the policy is not a smooth function of the values.
    fn get_value_scales(&self) -> Option<Vec<(f64, f64)>>;
}

impl<R: TabularRule> ExpectedLearner for TabularAgent<'_, R> {
    fn fill_probabilities(&mut self, clock: Clock, outcomes: &mut [Outcome]) {
        self.exploration.start_decay_if_due(clock);
        let (choice_count, noise) = (self.context.choice_count, self.exploration.rate);
        let mix = |probability| sampling::mix_with_uniform(probability, noise, choice_count);
        let rows = outcomes.chunks_mut(choice_count).enumerate();
        match self.get_policy(clock.period).probabilities {
            Some(policy) => rows.for_each(|(observation, row)| {
                for (choice, outcome) in row.iter_mut().enumerate() {
                    outcome.probability = mix(policy.get_probability(observation, choice));
                }
            }),
            None => rows.for_each(|(observation, row)| {
                row.iter_mut().for_each(|outcome| outcome.probability = mix(0.0));
                row[self.table.greedy_action(observation)].probability = mix(1.0);
            }),
        }
    }

    fn add_continuation(&self, prior: &[f64], outcomes: &mut [Outcome]) {
        if self.rule.discount() != 0.0 {
            let terms = prior.iter().enumerate().map(|(state, p)| p * self.table.max_value(state));
            let continuation = self.rule.discount() * terms.sum::<f64>();
            outcomes.iter_mut().for_each(|outcome| outcome.reward += continuation);
        }
    }

    fn apply_expected_update(
        &mut self,
        period: u64,
        outcomes: &[Outcome],
        buffers: &mut [Vec<f64>; 2],
    ) {
        let choice_count = self.context.choice_count;
        let [updated, drift] = buffers.each_mut().map(|buffer| &mut buffer[..choice_count]);
        self.rule.set_age(period - self.context.start_period);
        for (observation, outcomes) in outcomes.chunks(choice_count).enumerate() {
            let values = self.table.row(observation);
            updated.copy_from_slice(values);
            drift.fill(0.0);
            for (choice, &Outcome { frequency, probability, reward }) in outcomes.iter().enumerate()
            {
                let weight = frequency * probability;
                if weight == 0.0 {
                    continue;
                }
                let mut row = RowView::new(updated, choice, choice, choice_count);
                self.rule.update(&mut row, Feedback { reward, probability });
                for index in if row.is_row_modified { 0..choice_count } else { choice..choice + 1 }
                {
                    drift[index] += weight * (updated[index] - values[index]);
                    updated[index] = values[index];
                }
            }
            add_scaled(self.table.row_mut(observation), 1.0, drift);
            self.table.update_greedy(observation, period + 1);
        }
        self.invalidate_policy();
        self.exploration.advance_period();
    }

    fn get_value_scales(&self) -> Option<Vec<(f64, f64)>> {
        let get_row_scales = |observation| {
            let maximum = self.table.max_value(observation);
            let scale = self.softmax.map_or(maximum, |softmax| softmax.anchor_temperature);
            std::iter::repeat_n((maximum, scale), self.context.choice_count)
        };
        let observations = 0..self.context.observation_count;
        (!self.is_greedy).then(|| observations.flat_map(get_row_scales).collect())
    }
}

/// A [`ResponseRule`] under expected dynamics.
pub(super) trait ExpectedResponder: ReceiverAgent {
    /// Writes the action after each message in `period`.
    fn fill_actions(&mut self, period: u64, sender: Strategy, actions: &mut [f64]);

    /// Moves the beliefs by their expected change, given the probabilities by state and message.
    fn apply_expected_update(&mut self, joint_probabilities: &[f64]);

    /// Recomputes every action from the beliefs.
    fn update_actions(&mut self);
}

impl<R: ResponseRule> ExpectedResponder for RespondingReceiver<R> {
    fn fill_actions(&mut self, period: u64, sender: Strategy, actions: &mut [f64]) {
        let mut sender = self.observes_sender(period).then_some(sender);
        for (message, action) in actions.iter_mut().enumerate() {
            *action = self.rule.select_action(&mut self.state, message, sender);
            // A receiver that stores its actions has now updated all of them.
            sender = sender.filter(|_| self.state.actions.is_empty());
        }
    }

    fn apply_expected_update(&mut self, joint_probabilities: &[f64]) {
        let (rule, state) = (&self.rule, &mut self.state);
        if state.values.is_empty() {
            return;
        }
        let message_count = state.actions.len();
        let width = state.values.len() / message_count;
        let (previous, mut expected) = (state.values.clone(), state.values.clone());
        for (cell, &weight) in joint_probabilities.iter().enumerate().filter(|(_, p)| **p > 0.0) {
            let message = cell % message_count;
            rule.update_belief(state, message, cell / message_count);
            let row = message * width..(message + 1) * width;
            for index in row.clone() {
                expected[index] += weight * (state.values[index] - previous[index]);
            }
            state.values[row.clone()].copy_from_slice(&previous[row]);
        }
        state.values = expected;
        self.update_actions();
    }

    fn update_actions(&mut self) {
        for message in 0..self.state.actions.len() {
            self.rule.update_action(&mut self.state, message);
        }
    }
}

pub(super) enum ExpectedReceiver<'a> {
    Learning(Box<dyn ExpectedLearner + 'a>),
    Responding(Box<dyn ExpectedResponder + 'a>),
}

impl ExpectedReceiver<'_> {
    pub fn save_state(&self) -> AgentState {
        match self {
            Self::Learning(learner) => learner.save_state(),
            Self::Responding(responder) => responder.save_state(),
        }
    }
}

/// Constructs either player from a checkpoint.
#[derive(Clone, Copy)]
pub(super) struct Loader<'a, 'b> {
    pub context: AgentContext<'a>,
    pub saved: &'b AgentState,
}

impl<'a, 'b> Loader<'a, 'b> {
    pub fn new(input: RunInput<'a, 'b>, player: PlayerId) -> Self {
        Self { context: input.create_agent_context(player), saved: input.checkpoint.agent(player) }
    }
}

impl<'a> AgentVisitor<'a> for Loader<'a, '_> {
    type Output = ExpectedReceiver<'a>;

    fn visit_tabular(self, rule: impl TabularRule + 'a) -> Result<Self::Output> {
        Ok(ExpectedReceiver::Learning(Box::new(TabularAgent::new(rule, self.context, self.saved)?)))
    }

    fn visit_agent(self, _: impl Agent + 'a) -> Result<Self::Output> {
        unreachable!("the backend supports only agents that have a rule")
    }
}

impl<'a> ReceiverVisitor<'a> for Loader<'a, '_> {
    fn visit_response_rule(self, rule: impl ResponseRule + 'a) -> Result<Self::Output> {
        let receiver = RespondingReceiver::new(rule, self.context, self.saved)?;
        Ok(ExpectedReceiver::Responding(Box::new(receiver)))
    }

    fn visit_receiver(self, _: impl ReceiverAgent + 'a) -> Result<Self::Output> {
        unreachable!("the backend supports only receivers that have a rule")
    }
}

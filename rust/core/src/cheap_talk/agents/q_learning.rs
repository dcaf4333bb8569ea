//! Tabular Q-learning, with ε-greedy or softmax exploration.

use serde::Deserialize;

use super::parameters::validate_parameter;
use super::tabular::{
    ActionSelection, Feedback, InitialValues, Initializer, RowView, TabularRule, Temperature, Ties,
};
use super::{AgentContext, DecayFrom, ExplorationSchedule};
use crate::Result;
use crate::cheap_talk::PlayerId;
use crate::numeric::math::Real;

/// The parameters of a Q-learner on either side.
#[derive(Clone, Deserialize, PartialEq)]
pub struct QLearner {
    /// The learning rate in the learner's first period.
    pub alpha: f64,
    /// After t periods the learning rate is `alpha / (1 + alpha_decay × t)`.
    pub alpha_decay: f64,
    /// The weight of the next state's highest value. Only senders use it.
    #[serde(default)]
    pub discount: f64,
    /// How an action is selected from the table.
    pub exploration: Exploration,
    /// The initial table. The default is truthful, and fits the exploration and the payoff scale.
    pub init: Option<InitialValues>,
}

/// How a Q-learner selects an action.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Exploration {
    /// The greedy action, or with probability ε a uniformly random one.
    EpsilonGreedy {
        /// The initial ε.
        epsilon: f64,
        /// After t periods of decay, ε is `epsilon × exp(−decay × t)`.
        decay: f64,
        /// When the decay starts.
        decay_from: DecayFrom,
        /// Which of several maxima becomes greedy.
        #[serde(default)]
        ties: Ties,
    },
    /// Probabilities proportional to exp(value / temperature).
    Softmax {
        /// The initial temperature. The default is a hundredth of the payoff scale.
        temperature: Option<f64>,
        /// After t periods the temperature is `temperature × exp(−decay × t)`.
        decay: f64,
    },
}

/// The value toward which `reward` moves an estimate. The offset changes only a reward of zero,
/// and keeps values that tend to zero out of the subnormal range, where arithmetic is slow.
#[inline(always)]
pub(crate) fn compute_target<T: Real>(reward: T) -> T {
    reward - 1e-130
}

/// The Q-learning update: moves `value` a fraction `alpha` of the way to its target.
#[inline(always)]
pub(crate) fn update_value<T: Real>(value: T, reward: T, alpha: T) -> T {
    value + (compute_target(reward) - value) * alpha
}

impl QLearner {
    /// The learning rate `age` periods after the learner's start.
    #[inline(always)]
    pub(crate) fn compute_learning_rate(&self, age: u64) -> f64 {
        if self.alpha_decay == 0.0 {
            return self.alpha;
        }
        self.alpha / (1.0 + self.alpha_decay * age as i64 as f64)
    }

    pub(super) fn validate(&self) -> Result<()> {
        validate_parameter("alpha", [self.alpha])?;
        validate_parameter("alpha_decay", [self.alpha_decay])?;
        validate_parameter("discount", [self.discount])?;
        self.init.iter().try_for_each(InitialValues::validate)?;
        match self.exploration {
            Exploration::EpsilonGreedy { epsilon, decay, .. } => {
                validate_parameter("epsilon", [epsilon]).and(validate_parameter("decay", [decay]))
            }
            Exploration::Softmax { temperature, decay } => {
                validate_parameter("temperature", temperature)?;
                validate_parameter("decay", [decay])
            }
        }
    }
}

pub(crate) struct QLearningRule<'a> {
    parameters: &'a QLearner,
    context: AgentContext<'a>,
    alpha: f64,
}

impl<'a> QLearningRule<'a> {
    pub fn new(parameters: &'a QLearner, context: AgentContext<'a>) -> Self {
        Self { parameters, context, alpha: parameters.alpha }
    }
}

impl TabularRule for QLearningRule<'_> {
    fn create_initializer(&self) -> Result<Initializer> {
        let (context, discount) = (self.context, self.discount());
        let (max_payoff, scale) = context.game.payoff_scale(context.player);
        // The discounted value of the best payoff in all later periods. Initial values that are
        // payoffs include it, so that adding a constant to the payoffs changes no choice.
        let continuation =
            if discount < 1.0 { max_payoff * discount / (1.0 - discount) } else { 0.0 };
        let epsilon = self.exploration_schedule().initial_rate;
        match (&self.parameters.init, self.parameters.exploration) {
            (Some(init), _) => init.create_initializer(context, epsilon, continuation),
            (None, Exploration::EpsilonGreedy { .. }) => {
                Ok(Initializer::diagonal(context, max_payoff + continuation, scale))
            }
            // From the diagonal, a softmax would almost never try another message.
            (None, Exploration::Softmax { .. }) => {
                InitialValues::Revealing.create_initializer(context, epsilon, continuation)
            }
        }
    }

    fn action_selection(&self) -> ActionSelection {
        match self.parameters.exploration {
            Exploration::EpsilonGreedy { ties, .. } => ActionSelection::Greedy(ties),
            Exploration::Softmax { temperature, decay } => {
                let scale = self.context.game.payoff_scale(self.context.player).1;
                let initial = temperature.unwrap_or(0.01 * scale);
                ActionSelection::Softmax(Temperature { initial, decay })
            }
        }
    }

    fn exploration_schedule(&self) -> ExplorationSchedule {
        let Exploration::EpsilonGreedy { epsilon, decay, mut decay_from, .. } =
            self.parameters.exploration
        else {
            return ExplorationSchedule::constant(0.0);
        };
        if decay_from == DecayFrom::Paper && self.context.game.is_biased() {
            decay_from = DecayFrom::Period(0);
        }
        ExplorationSchedule { initial_rate: epsilon, decay, decay_from }
    }

    fn discount(&self) -> f64 {
        if self.context.player == PlayerId::Sender { self.parameters.discount } else { 0.0 }
    }

    #[inline(always)]
    fn set_age(&mut self, age: u64) {
        if self.parameters.alpha_decay != 0.0 {
            self.alpha = self.parameters.compute_learning_rate(age);
        }
    }

    #[inline(always)]
    fn update(&self, row: &mut RowView, feedback: Feedback) {
        let value = row.chosen_mut();
        *value = update_value(*value, feedback.reward, self.alpha);
    }
}

//! The interface between a learning agent and the simulation loop.

use serde::{Deserialize, Serialize};

use super::strategy::StochasticPolicy;
use super::{ChoiceProbability, ExplorationRate, SenderView};
use crate::Result;
use crate::cheap_talk::game::float::{FloatGame, PlayerId};
use crate::cheap_talk::metrics::Policy;
use crate::cheap_talk::random::{RandomBits, RngFactory};

/// A learner that maps each of finitely many observations to one of finitely many choices.
///
/// A sender observes the state and chooses a message. A receiver observes the message and chooses
/// an action. The loop calls [`Self::select_action`] and then [`Self::update`] once a period.
pub(crate) trait Agent {
    /// Returns the index of the choice for `observation`. An agent that needs more random numbers
    /// than `bits` draws them from [`AgentContext::rng_factory`].
    ///
    /// It must not learn. To compute the other player's counterfactual rewards, the loop may call
    /// it for several observations in one period. The last call is the one that is played.
    fn select_action(&mut self, observation: usize, clock: Clock, bits: RandomBits) -> usize;

    /// Takes the place of [`Self::select_action`] when `choice`, one of `choice_count`, is known
    /// from data. Returns the probability with which the agent would have selected it.
    fn force_action(
        &mut self,
        observation: usize,
        choice: usize,
        choice_count: usize,
        clock: Clock,
    ) -> ChoiceProbability {
        let policy = self.get_policy(clock.period);
        let noise = policy.exploration.compute_rate(clock);
        let intended = match policy.probabilities {
            Some(probabilities) => probabilities.get_probability(observation, choice),
            None => f64::from(choice == self.get_greedy_action(observation)),
        };
        ChoiceProbability::with_noise(intended, noise, choice_count)
    }

    /// Whether [`Self::update`] reads [`Transition::counterfactual_rewards`]. It must be constant.
    #[inline(always)]
    fn needs_counterfactuals(&self) -> bool {
        false
    }

    /// Learns from the outcome of the last choice, and reports which greedy choices may differ.
    fn update(&mut self, transition: &Transition) -> Result<PolicyChange>;

    /// The policy that the agent would follow in `period` if it learned nothing more.
    fn get_policy(&mut self, period: u64) -> AgentPolicy<'_>;

    /// The exploration rate, if it may decay. An agent that is not updated in every period needs
    /// its caller to advance that rate.
    fn exploration_mut(&mut self) -> Option<&mut ExplorationRate> {
        None
    }

    /// The preferred choice for `observation`. A sender's greedy choices define its partition.
    fn get_greedy_action(&self, observation: usize) -> usize;

    /// The entry of [`AgentState::values`] for `observation` and `choice`.
    fn get_value(&self, observation: usize, choice: usize) -> f64;

    /// Everything that is needed to construct the agent again and continue the run.
    fn save_state(&self) -> AgentState;

    /// Returns to `initial`, its own saved state before period 0, without allocating. If it returns
    /// false, nothing has changed, and the caller constructs a new agent instead.
    fn try_reset(&mut self, _initial: &AgentState) -> bool {
        false
    }
}

/// The agents that are boxed share one compiled loop, at the cost of a virtual call for each method.
impl Agent for Box<dyn Agent + '_> {
    fn select_action(&mut self, observation: usize, clock: Clock, bits: RandomBits) -> usize {
        (**self).select_action(observation, clock, bits)
    }

    fn force_action(
        &mut self,
        observation: usize,
        choice: usize,
        choice_count: usize,
        clock: Clock,
    ) -> ChoiceProbability {
        (**self).force_action(observation, choice, choice_count, clock)
    }

    fn try_reset(&mut self, initial: &AgentState) -> bool {
        (**self).try_reset(initial)
    }

    fn needs_counterfactuals(&self) -> bool {
        (**self).needs_counterfactuals()
    }

    fn update(&mut self, transition: &Transition) -> Result<PolicyChange> {
        (**self).update(transition)
    }

    fn get_policy(&mut self, period: u64) -> AgentPolicy<'_> {
        (**self).get_policy(period)
    }

    fn exploration_mut(&mut self) -> Option<&mut ExplorationRate> {
        (**self).exploration_mut()
    }

    fn get_greedy_action(&self, observation: usize) -> usize {
        (**self).get_greedy_action(observation)
    }

    fn get_value(&self, observation: usize, choice: usize) -> f64 {
        (**self).get_value(observation, choice)
    }

    fn save_state(&self) -> AgentState {
        (**self).save_state()
    }
}

/// What an agent is constructed from, besides its parameters.
#[derive(Clone, Copy)]
pub(crate) struct AgentContext<'a> {
    pub game: &'a FloatGame,
    pub player: PlayerId,
    pub observation_count: usize,
    pub choice_count: usize,
    /// The period from which the agent's schedules count.
    pub start_period: u64,
    /// The number of periods that the run has completed.
    pub period_count: u64,
    pub rng_factory: RngFactory,
    /// What the observations and the choices stand for, if it is a sender of an extended game.
    pub sender_view: Option<SenderView<'a>>,
}

impl AgentContext<'_> {
    /// For each observation, the truthful message or the action that takes the message literally.
    pub fn list_literal_choices(&self) -> Vec<usize> {
        let find_literal_choice = |observation| match (self.player, self.sender_view) {
            (PlayerId::Sender, None) => self.game.truthful_message(observation),
            (PlayerId::Sender, Some(view)) => view.find_truthful_choice(observation),
            (PlayerId::Receiver, _) => self.game.literal_choice(observation, self.choice_count),
        };
        (0..self.observation_count).map(find_literal_choice).collect()
    }
}

/// The time within a run.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    /// The index of the period.
    pub period: u64,
    /// The period at which the sender's partition counts as converged, if it stays unchanged.
    pub convergence_period: u64,
}

/// One period from one player's point of view.
#[derive(Clone, Copy)]
pub(crate) struct Transition<'a> {
    pub period: u64,
    pub state: usize,
    pub message: usize,
    pub action: f64,
    /// What the player observed, and the index of its choice if it has finitely many.
    pub observation: usize,
    pub choice: usize,
    /// The player's payoff, net of lying costs.
    pub reward: f64,
    /// The player's next observation, if it does not depend on the other player.
    pub next_observation: Option<usize>,
    /// By choice: the reward that it would have had, with the other player's random draws unchanged.
    /// It is empty unless the agent [asks for it](Agent::needs_counterfactuals).
    pub counterfactual_rewards: &'a [f64],
}

impl Transition<'_> {
    /// The same period from the point of view of the receiver, whose payoff was `reward`.
    #[inline(always)]
    pub fn to_receiver(self, reward: f64) -> Self {
        Self {
            observation: self.message,
            choice: 0,
            reward,
            next_observation: None,
            counterfactual_rewards: &[],
            ..self
        }
    }
}

/// The observations whose greedy choice an update may have changed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PolicyChange {
    None,
    /// Only the observation of the transition.
    Observation,
    All,
}

/// An agent's policy: a uniform choice at the exploration rate, and otherwise the intended one.
#[derive(Clone, Copy)]
pub(crate) struct AgentPolicy<'a> {
    pub exploration: &'a ExplorationRate,
    /// The probabilities of the intended choice, or `None` if it is the greedy choice.
    pub probabilities: Option<StochasticPolicy<'a>>,
}

impl AgentPolicy<'_> {
    /// The policy of an agent that always takes its greedy choice.
    pub const GREEDY: Self = Self { exploration: &ExplorationRate::ZERO, probabilities: None };

    /// Converts to the sparse form that metrics take. `greedy` has each observation's greedy choice.
    pub fn to_sparse(self, greedy: &[u32], choice_count: usize, clock: Clock) -> Policy {
        let noise = self.exploration.get_reported_rate(clock);
        let Some(probabilities) = self.probabilities else { return Policy::pure(greedy, noise) };
        Policy::from_fn((greedy.len(), choice_count), noise, |observation, choice| {
            probabilities.get_probability(observation, choice)
        })
    }
}

/// What one agent has learned in one run. With its parameters, this determines its later choices.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentState {
    /// A learner's table by observation and choice, or a receiver's beliefs by message.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<f64>,
    /// The greedy choice for each observation, if the agent tracks it.
    pub greedy: Vec<u32>,
    /// The action after each message, for a receiver with real-valued actions.
    pub actions: Vec<f64>,
    /// The period at which the exploration rate began to decay, and its current value.
    pub decay: Option<(u64, f64)>,
    /// Any further state, in a layout of the agent's choice.
    pub memory: Vec<f64>,
    /// In an extended game, the state of each sender, or of a sender's agent for each observation.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Self>,
}

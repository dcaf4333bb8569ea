//! The registry of senders and receivers: what an experiment can name, and what implements it.

use std::mem::discriminant;

use serde::Deserialize;

use super::bayesian::Bayesian;
use super::compiled::{Compiled, CompiledAgent};
use super::custom::{Custom, CustomReceiver, CustomSender};
use super::empirical::Empirical;
use super::ewa::{Ewa, EwaRule};
use super::exp3::{Exp3, Exp3Rule};
use super::mixing::MixingAgent;
use super::naive::Naive;
use super::parameters::validate_parameter;
use super::policy_gradient::{PolicyGradient, PolicyGradientRule};
use super::q_learning::{Exploration, QLearner, QLearningRule};
use super::receiver::{ReceiverAgent, ResponseRule};
use super::regret_matching::{RegretMatching, RegretMatchingRule};
use super::tabular::{TabularAgent, TabularRule};
use super::ucb::{Ucb, UcbAgent};
use super::urn::{Urn, UrnRule};
use super::{Agent, AgentContext, AgentState};
use crate::cheap_talk::Game;
use crate::{Error, Result, ensure};

/// The specification of a sender.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Sender {
    /// Tabular Q-learning.
    QLearner(QLearner),
    /// Exp3 in each state.
    Exp3(Exp3),
    /// An urn for each state.
    Urn(Urn),
    /// UCB1 in each state.
    Ucb(Ucb),
    /// Experience-weighted attraction learning in each state.
    Ewa(Ewa),
    /// A gradient bandit in each state.
    PolicyGradient(PolicyGradient),
    /// Regret matching in each state.
    RegretMatching(RegretMatching),
    /// Supplied by the caller.
    Custom(Custom),
    /// Native functions that the caller compiled.
    Compiled(Compiled),
    /// One for each sender of a game that lists its senders. Any other variant serves all of them.
    #[serde(untagged)]
    Each(Vec<Self>),
}

/// The specification of a receiver.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Receiver {
    /// Best-responds to the sender's policy as last observed.
    Bayesian {
        /// The number of periods between two observations of the policy.
        every: u64,
    },
    /// Observes the state after acting, and moves its belief about that message toward it.
    Empirical {
        /// The weight of the newest state in the belief.
        rate: f64,
        /// Whether it initially believes each message, and not the prior.
        credulous: bool,
    },
    /// Takes each message at face value.
    Naive,
    /// Q-learns an action for each message.
    QReceiver(OnActions<QLearner>),
    /// An urn for each message.
    Urn(OnActions<Urn>),
    /// UCB1 for each message.
    Ucb(OnActions<Ucb>),
    /// Experience-weighted attraction learning for each message.
    Ewa(OnActions<Ewa>),
    /// A gradient bandit for each message.
    PolicyGradient(OnActions<PolicyGradient>),
    /// Regret matching for each message.
    RegretMatching(OnActions<RegretMatching>),
    /// Supplied by the caller.
    Custom(Custom),
    /// Native functions that the caller compiled.
    Compiled(OnActions<Compiled>),
}

/// A learner in the role of the receiver.
#[derive(Clone, Deserialize, PartialEq)]
pub struct OnActions<T> {
    /// The number of actions, evenly spaced over the states. A game with finite actions sets it.
    pub actions: Option<usize>,
    /// The learner's parameters.
    #[serde(flatten)]
    pub learner: T,
}

/// Receives the concrete type that implements a learner, so that a backend compiles a loop for it.
pub(crate) trait AgentVisitor<'a> {
    type Output;

    fn visit_tabular(self, rule: impl TabularRule + 'a) -> Result<Self::Output>;
    fn visit_agent(self, agent: impl Agent + 'a) -> Result<Self::Output>;
}

/// An [`AgentVisitor`] that also accepts the receivers that are not learners.
pub(crate) trait ReceiverVisitor<'a>: AgentVisitor<'a> {
    fn visit_response_rule(self, rule: impl ResponseRule + 'a) -> Result<Self::Output>;
    fn visit_receiver(self, receiver: impl ReceiverAgent + 'a) -> Result<Self::Output>;
}

/// Boxes any learner, for callers that compile one loop for all of them.
#[derive(Clone, Copy)]
pub(crate) struct BoxingVisitor<'a, 'b> {
    pub context: AgentContext<'a>,
    pub saved: &'b AgentState,
}

impl<'a> AgentVisitor<'a> for BoxingVisitor<'a, '_> {
    type Output = Box<dyn Agent + 'a>;

    fn visit_tabular(self, rule: impl TabularRule + 'a) -> Result<Self::Output> {
        self.visit_agent(TabularAgent::new(rule, self.context, self.saved)?)
    }

    fn visit_agent(self, agent: impl Agent + 'a) -> Result<Self::Output> {
        Ok(Box::new(agent))
    }
}

impl Sender {
    /// The specifications that it lists, or else itself.
    pub(crate) fn members(&self) -> &[Self] {
        if let Self::Each(members) = self { members } else { std::slice::from_ref(self) }
    }

    /// The specification of the sender of this `index`.
    pub(crate) fn get_member(&self, index: usize) -> &Self {
        self.members().get(index).unwrap_or(self)
    }

    /// Whether its agent takes the table of all messages, and itself intends only feasible ones.
    pub(crate) fn restricts_messages(&self) -> bool {
        match self {
            Self::Compiled(agent) => agent.sees_all_contexts(),
            _ => matches!(self, Self::Custom(_)),
        }
    }

    /// Passes the implementation to `visitor`. An [`Agent`] continues from `saved`.
    pub(crate) fn accept<'a, V: AgentVisitor<'a>>(
        &'a self,
        context: AgentContext<'a>,
        saved: &AgentState,
        visitor: V,
    ) -> Result<V::Output> {
        match self {
            Self::QLearner(learner) => visitor.visit_tabular(QLearningRule::new(learner, context)),
            Self::Exp3(learner) => visitor.visit_tabular(Exp3Rule::new(learner, context)),
            Self::Urn(learner) => visitor.visit_tabular(UrnRule::new(learner, context)?),
            Self::Ucb(learner) => visitor.visit_agent(UcbAgent::load(learner, context, saved)?),
            Self::Ewa(learner) => visitor.visit_agent(MixingAgent::load(
                EwaRule::new(learner, context),
                context,
                saved,
            )?),
            Self::PolicyGradient(learner) => visitor.visit_agent(MixingAgent::load(
                PolicyGradientRule::new(learner, context),
                context,
                saved,
            )?),
            Self::RegretMatching(learner) => visitor.visit_agent(MixingAgent::load(
                RegretMatchingRule::new(learner, context),
                context,
                saved,
            )?),
            Self::Custom(custom) => visitor.visit_agent(CustomSender::new(custom, context)?),
            Self::Compiled(agent) => {
                visitor.visit_agent(CompiledAgent::new(agent, context, saved)?)
            }
            Self::Each(_) => Err(Error::Invalid("sender is a list; expected one agent".into())),
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        match self {
            Self::QLearner(learner) => learner.validate(),
            Self::Exp3(learner) => learner.validate(),
            Self::Urn(learner) => learner.validate(),
            Self::Ucb(learner) => learner.validate(),
            Self::Ewa(learner) => learner.validate(),
            Self::PolicyGradient(learner) => learner.validate(),
            Self::RegretMatching(learner) => learner.validate(),
            Self::Custom(_) => Ok(()),
            Self::Compiled(agent) => agent.validate(),
            Self::Each(members) => members.iter().try_for_each(Self::validate),
        }
    }

    /// Whether a `TabularRule` implements it.
    pub(crate) fn has_rule(&self) -> bool {
        matches!(self, Self::QLearner(_) | Self::Exp3(_) | Self::Urn(_))
    }

    /// The learner and its initial ε, if it is ε-greedy.
    pub(crate) fn as_epsilon_greedy(&self) -> Option<(&QLearner, f64)> {
        let Self::QLearner(learner) = self else { return None };
        let Exploration::EpsilonGreedy { epsilon, .. } = learner.exploration else { return None };
        Some((learner, epsilon))
    }

    /// The initial probability of a uniformly random message, if it may otherwise be a pure one.
    pub(crate) fn initial_epsilon(&self) -> Option<f64> {
        match self {
            Self::Compiled(agent) => Some(agent.epsilon),
            _ => self.as_epsilon_greedy().map(|(_, epsilon)| epsilon),
        }
    }

    /// Whether this sender can continue from the state of `previous`.
    pub(crate) fn inherits_state(&self, previous: &Self) -> bool {
        if let (Self::Compiled(agent), Self::Compiled(previous)) = (self, previous) {
            return agent.inherits_state(previous);
        }
        discriminant(self) == discriminant(previous) && !matches!(self, Self::Custom(_))
    }

    /// The number of tables by state and message that it saves.
    pub(crate) fn table_count(&self) -> usize {
        if let Self::Compiled(agent) = self { agent.slot_count() } else { 1 }
    }
}

impl Receiver {
    /// Passes the implementation to `visitor`. An [`Agent`] continues from `saved`.
    pub(crate) fn accept<'a, V: ReceiverVisitor<'a>>(
        &'a self,
        context: AgentContext<'a>,
        saved: &AgentState,
        visitor: V,
    ) -> Result<V::Output> {
        let game = context.game;
        match self {
            &Self::Bayesian { every } => visitor.visit_response_rule(Bayesian { game, every }),
            &Self::Empirical { rate, credulous } => {
                visitor.visit_response_rule(Empirical { game, rate, credulous })
            }
            Self::Naive => visitor.visit_response_rule(Naive(game)),
            Self::QReceiver(OnActions { learner, .. }) => {
                visitor.visit_tabular(QLearningRule::new(learner, context))
            }
            Self::Urn(OnActions { learner, .. }) => {
                visitor.visit_tabular(UrnRule::new(learner, context)?)
            }
            Self::Ucb(OnActions { learner, .. }) => {
                visitor.visit_agent(UcbAgent::load(learner, context, saved)?)
            }
            Self::Ewa(OnActions { learner, .. }) => visitor.visit_agent(MixingAgent::load(
                EwaRule::new(learner, context),
                context,
                saved,
            )?),
            Self::PolicyGradient(OnActions { learner, .. }) => visitor.visit_agent(
                MixingAgent::load(PolicyGradientRule::new(learner, context), context, saved)?,
            ),
            Self::RegretMatching(OnActions { learner, .. }) => visitor.visit_agent(
                MixingAgent::load(RegretMatchingRule::new(learner, context), context, saved)?,
            ),
            Self::Custom(custom) => visitor.visit_receiver(CustomReceiver::new(custom, context)?),
            Self::Compiled(OnActions { learner, .. }) => {
                let agent = CompiledAgent::new(learner, context, saved)?;
                visitor.visit_agent(Box::new(agent) as Box<dyn Agent>)
            }
        }
    }

    pub(crate) fn validate(&self, game: &Game) -> Result<()> {
        if let Some(action_count) = self.count_choices(game) {
            let requested = self.requested_action_count().flatten().unwrap_or(action_count);
            ensure!(
                action_count >= 2 && requested == action_count,
                "actions is {requested} and the game has {action_count}; a learning receiver needs \
                 two or more actions, and all those of a game with finite actions"
            );
        }
        match self {
            &Self::Bayesian { every } => {
                ensure!(every > 0, "every is 0; it must be at least 1");
                Ok(())
            }
            &Self::Empirical { rate, .. } => validate_parameter("rate", [rate]),
            Self::QReceiver(receiver) => receiver.learner.validate(),
            Self::Urn(receiver) => receiver.learner.validate(),
            Self::Ucb(receiver) => receiver.learner.validate(),
            Self::Ewa(receiver) => receiver.learner.validate(),
            Self::PolicyGradient(receiver) => receiver.learner.validate(),
            Self::RegretMatching(receiver) => receiver.learner.validate(),
            Self::Naive | Self::Custom(_) => Ok(()),
            Self::Compiled(receiver) => receiver.learner.validate(),
        }
    }

    /// Whether a `TabularRule` or a `ResponseRule` implements it.
    pub(crate) fn has_rule(&self) -> bool {
        use Receiver::{Bayesian, Empirical, Naive, QReceiver, Urn};
        matches!(self, Bayesian { .. } | Empirical { .. } | Naive | QReceiver(_) | Urn(_))
    }

    /// [`OnActions::actions`], if the receiver is a learner.
    pub(crate) fn requested_action_count(&self) -> Option<Option<usize>> {
        match self {
            Self::QReceiver(OnActions { actions, .. })
            | Self::Compiled(OnActions { actions, .. })
            | Self::Urn(OnActions { actions, .. })
            | Self::Ewa(OnActions { actions, .. })
            | Self::PolicyGradient(OnActions { actions, .. })
            | Self::RegretMatching(OnActions { actions, .. })
            | Self::Ucb(OnActions { actions, .. }) => Some(*actions),
            _ => None,
        }
    }

    /// The number of actions among which it chooses in `game`, if the receiver is a learner.
    pub(crate) fn count_choices(&self, game: &Game) -> Option<usize> {
        // The default grid contains the mean of every interval of equally likely states.
        let requested = self.requested_action_count()?;
        Some(game.action_count().or(requested).unwrap_or(2 * game.state_count() - 1))
    }

    /// Whether this receiver can continue from the state of `previous`.
    pub(crate) fn inherits_state(&self, previous: &Self) -> bool {
        match self {
            Self::Bayesian { .. } | Self::Custom(_) => self == previous,
            Self::Naive => false,
            Self::Compiled(agent) => {
                matches!(previous, Self::Compiled(old) if agent.learner.inherits_state(&old.learner))
            }
            _ => discriminant(self) == discriminant(previous),
        }
    }

    /// The number of tables by message and action that it saves.
    pub(crate) fn table_count(&self) -> usize {
        if let Self::Compiled(agent) = self { agent.learner.slot_count() } else { 1 }
    }
}

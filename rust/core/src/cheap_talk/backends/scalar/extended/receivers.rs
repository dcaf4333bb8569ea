//! The receiver of an extended game. It observes a profile of messages, and its own signal.

use super::senders::SenderAgent;
use crate::Result;
use crate::cheap_talk::Receiver;
use crate::cheap_talk::agents::bayesian::Bayesian;
use crate::cheap_talk::agents::receiver::{
    LearningReceiver, ReceiverAgent, RespondingReceiver, ResponseRule,
};
use crate::cheap_talk::agents::tabular::TabularRule;
use crate::cheap_talk::agents::{
    Agent, AgentContext, AgentState, AgentVisitor, BoxingVisitor, Clock, ReceiverVisitor,
    Transition,
};
use crate::cheap_talk::game::float::{ExtendedGame, compute_noise_weights};
use crate::cheap_talk::random::RandomBits;

pub(super) enum ExtendedReceiver<'a> {
    /// The adapter keeps the schedule of observations, and the actions in between.
    Bayesian(RespondingReceiver<Bayesian<'a>>, Box<Posteriors<'a>>),
    /// It does not observe the senders' strategies, so an observation is like a message to it.
    Other(Box<dyn ReceiverAgent + 'a>),
}

impl<'a> ExtendedReceiver<'a> {
    pub fn new(
        specification: &'a Receiver,
        game: &'a ExtendedGame,
        context: AgentContext<'a>,
        saved: &AgentState,
    ) -> Result<Self> {
        let &Receiver::Bayesian { every } = specification else {
            let visitor = ReceiverBoxer(BoxingVisitor { context, saved });
            return specification.accept(context, saved, visitor).map(Self::Other);
        };
        let receiver =
            RespondingReceiver::new(Bayesian { game: context.game, every }, context, saved)?;
        Ok(Self::Bayesian(receiver, Box::new(Posteriors::new(game))))
    }

    pub fn as_agent(&mut self) -> &mut (dyn ReceiverAgent + 'a) {
        match self {
            Self::Bayesian(receiver, _) => receiver,
            Self::Other(receiver) => &mut **receiver,
        }
    }

    /// Lets a Bayesian receiver observe the strategies, if it does so in `period`.
    #[inline(always)]
    pub fn observe_senders(&mut self, senders: &mut [SenderAgent], period: u64) {
        if let Self::Bayesian(receiver, posteriors) = self
            && receiver.observes_sender(period)
        {
            posteriors.observe_senders(senders, period);
            if receiver.rule.every > 1 {
                posteriors.fill_actions(senders, period, &mut receiver.state.actions);
            }
        }
    }

    /// Must be called when a greedy message of `sender` changes from one of `messages` to the other.
    #[inline(always)]
    pub fn invalidate_messages(&mut self, sender: usize, messages: [usize; 2]) {
        if let Self::Bayesian(_, posteriors) = self {
            messages.into_iter().for_each(|message| posteriors.is_current[sender][message] = false);
            posteriors.version += 1;
        }
    }

    /// The action after `messages` and `signal`, which have the index `observation`.
    #[inline(always)]
    pub fn select_action(
        &mut self,
        (observation, messages, signal): (usize, &[usize], usize),
        senders: &mut [SenderAgent],
        clock: Clock,
        bits: RandomBits,
    ) -> f64 {
        match self {
            Self::Bayesian(receiver, _) if receiver.rule.every > 1 => {
                receiver.state.actions[observation]
            }
            Self::Bayesian(_, posteriors) => {
                if posteriors.actions[observation].0 != posteriors.version {
                    let action =
                        posteriors.compute_action(senders, clock.period, (messages, signal));
                    posteriors.actions[observation] = (posteriors.version, action);
                }
                posteriors.actions[observation].1
            }
            Self::Other(receiver) => receiver.select_action(observation, clock, bits, None),
        }
    }

    #[inline(always)]
    pub fn update(&mut self, transition: &Transition) -> Result<()> {
        match self {
            Self::Bayesian(..) => Ok(()),
            Self::Other(receiver) => receiver.update(transition),
        }
    }
}

/// What a sender's likelihoods depend on, apart from its greedy messages.
#[derive(Clone, Copy, Default, PartialEq)]
struct StrategyKey {
    noise: f64,
    is_decaying: bool,
    is_pure: bool,
}

/// Caches the likelihoods of the messages, and the best responses, while the strategies are unchanged.
pub(super) struct Posteriors<'a> {
    game: &'a ExtendedGame,
    /// For each sender, its last strategy and the weights of that noise.
    strategies: Vec<(StrategyKey, [f64; 2])>,
    /// By sender and message.
    likelihoods: Vec<Vec<Vec<f64>>>,
    is_current: Vec<Vec<bool>>,
    /// It increases whenever a strategy changes.
    version: u64,
    /// For each observation, a version and the best response in it.
    actions: Vec<(u64, f64)>,
    intended_buffer: Vec<f64>,
    joint_buffer: Vec<f64>,
}

impl<'a> Posteriors<'a> {
    fn new(game: &'a ExtendedGame) -> Self {
        let (shape, joint_buffer) = (game.structure.shape, game.structure.prior.clone());
        Self {
            game,
            strategies: vec![
                (StrategyKey::default(), compute_noise_weights(0.0));
                shape.sender_count
            ],
            likelihoods: vec![vec![joint_buffer.clone(); shape.message_count]; shape.sender_count],
            is_current: vec![vec![false; shape.message_count]; shape.sender_count],
            version: 1,
            actions: vec![(0, 0.0); shape.receiver_observation_count()],
            intended_buffer: vec![0.0; shape.observation_count],
            joint_buffer,
        }
    }

    #[inline(always)]
    fn observe_senders(&mut self, senders: &mut [SenderAgent], period: u64) {
        let caches = self.strategies.iter_mut().zip(&mut self.is_current);
        for (sender, ((cached_key, weights), is_current)) in senders.iter_mut().zip(caches) {
            let exploration = sender.get_policy(period).exploration;
            let (noise, is_decaying) = (exploration.rate, exploration.factor != 1.0);
            let key = StrategyKey { noise, is_decaying, is_pure: sender.is_pure(period) };
            if key != *cached_key {
                *weights =
                    if is_decaying { [noise, 1.0 - noise] } else { compute_noise_weights(noise) };
            } else if key.is_pure {
                continue;
            }
            *cached_key = key;
            is_current.fill(false);
            self.version += 1;
        }
    }

    #[inline(never)]
    fn compute_action(
        &mut self,
        senders: &mut [SenderAgent],
        period: u64,
        observation @ (messages, _): (&[usize], usize),
    ) -> f64 {
        let (structure, responder) = (&self.game.structure, &self.game.sender_games[0].responder);
        for (sender, &message) in messages.iter().enumerate() {
            if !std::mem::replace(&mut self.is_current[sender][message], true) {
                senders[sender].fill_intended(message, period, &mut self.intended_buffer);
                let (weights, intended) =
                    (&self.strategies[sender].1, self.intended_buffer.iter().copied());
                structure.fill_message_likelihood(
                    message,
                    weights,
                    intended,
                    &mut self.likelihoods[sender][message],
                );
            }
        }
        structure.find_response(&self.likelihoods, observation, &mut self.joint_buffer, |joint| {
            responder.compute_posterior_action(messages[0], joint)
        })
    }

    /// Computes the best response to every observation.
    fn fill_actions(&mut self, senders: &mut [SenderAgent], period: u64, actions: &mut [f64]) {
        let shape = self.game.structure.shape;
        for (profile, actions) in actions.chunks_mut(shape.signal_count).enumerate() {
            let messages = shape.decode_profile(profile);
            for (signal, action) in actions.iter_mut().enumerate() {
                *action = self.compute_action(senders, period, (&messages, signal));
            }
        }
    }
}

/// Boxes any receiver. All learners share one instantiation of the adapter.
struct ReceiverBoxer<'a, 'b>(BoxingVisitor<'a, 'b>);

impl<'a> AgentVisitor<'a> for ReceiverBoxer<'a, '_> {
    type Output = Box<dyn ReceiverAgent + 'a>;

    fn visit_tabular(self, rule: impl TabularRule + 'a) -> Result<Self::Output> {
        Ok(Box::new(LearningReceiver::new(self.0.visit_tabular(rule)?, self.0.context)))
    }

    fn visit_agent(self, agent: impl Agent + 'a) -> Result<Self::Output> {
        Ok(Box::new(LearningReceiver::new(self.0.visit_agent(agent)?, self.0.context)))
    }
}

impl<'a> ReceiverVisitor<'a> for ReceiverBoxer<'a, '_> {
    fn visit_response_rule(self, rule: impl ResponseRule + 'a) -> Result<Self::Output> {
        Ok(Box::new(RespondingReceiver::new(rule, self.0.context, self.0.saved)?))
    }

    fn visit_receiver(self, receiver: impl ReceiverAgent + 'a) -> Result<Self::Output> {
        Ok(Box::new(receiver))
    }
}

//! The receiver's interface, and the adapters that implement it for learners and response rules.

use super::strategy::Strategy;
use super::{Agent, AgentContext, AgentState, Clock, Transition};
use crate::cheap_talk::game::float::{FloatGame, PlayerId};
use crate::cheap_talk::metrics::{ReceiverPolicies, ReceiverPolicy};
use crate::cheap_talk::random::RandomBits;
use crate::{Result, ensure};

/// A receiver. Unlike an [`Agent`] it may take any real action, and may observe the sender.
pub(crate) trait ReceiverAgent {
    /// Whether [`Self::select_action`] needs the sender's strategy in `period`.
    fn observes_sender(&self, period: u64) -> bool;

    /// Returns the action after `message`: a real number, or an index in a game of finite actions.
    /// Like [`Agent::select_action`], it may be called for several messages in one period.
    fn select_action(
        &mut self,
        message: usize,
        clock: Clock,
        bits: RandomBits,
        sender: Option<Strategy>,
    ) -> f64;

    /// Learns from the outcome of the last action.
    fn update(&mut self, transition: &Transition) -> Result<()>;

    /// The policy that the receiver would follow at `clock` if it learned nothing more.
    fn get_policy(&mut self, clock: Clock) -> ReceiverPolicies;

    /// Everything that is needed to construct the receiver again and continue the run.
    fn save_state(&self) -> AgentState;
}

/// Writes, by message, the sender's payoff in `state` from the response of `receiver` in one period.
#[inline(never)]
pub(crate) fn fill_message_payoffs(
    game: &FloatGame,
    state: usize,
    receiver: &mut impl ReceiverAgent,
    (clock, bits, strategy): (Clock, RandomBits, Option<Strategy>),
    payoffs: &mut [f64],
) {
    for (message, payoff) in payoffs.iter_mut().enumerate() {
        let action = receiver.select_action(message, clock, bits, strategy);
        *payoff = game.net_payoff(PlayerId::Sender, state, message, action);
    }
}

/// Writes the receiver's payoff from each of `actions`, after `message` in `state`.
#[inline(never)]
pub(crate) fn fill_action_payoffs(
    game: &FloatGame,
    state: usize,
    message: usize,
    actions: &[f64],
    payoffs: &mut [f64],
) {
    for (payoff, &action) in payoffs.iter_mut().zip(actions) {
        *payoff = game.net_payoff(PlayerId::Receiver, state, message, action);
    }
}

/// A deterministic receiver whose whole state is an [`AgentState`], so that one rule can serve
/// many runs. `AgentState::values` holds an equally long row of beliefs for each message.
pub(crate) trait ResponseRule {
    /// The beliefs and actions at the start of a run.
    fn create_state(&self) -> AgentState;

    /// Whether it observes the sender's strategy `age` periods after its start.
    fn observes_sender(&self, age: u64) -> bool;

    /// Returns the action after `message`.
    #[inline(always)]
    fn select_action(&self, state: &mut AgentState, message: usize, _: Option<Strategy>) -> f64 {
        state.actions[message]
    }

    /// Updates the beliefs after `message` turned out to come from `true_state`.
    fn update_belief(&self, state: &mut AgentState, message: usize, true_state: usize);

    /// Recomputes the action after `message` from the beliefs.
    fn update_action(&self, state: &mut AgentState, message: usize);
}

/// A copy of `saved`, or of the rule's `initial` state if `saved` is empty.
pub(crate) fn load_response_state(initial: &AgentState, saved: &AgentState) -> Result<AgentState> {
    let [expected, actual] =
        [initial, saved].map(|state| (state.values.len(), state.actions.len()));
    ensure!(
        actual == (0, 0) || actual == expected,
        "the receiver's saved state has {actual:?} beliefs and actions; expected {expected:?}. It \
         cannot continue in a game with another kind of loss"
    );
    Ok(if actual == (0, 0) { initial } else { saved }.clone())
}

/// Runs a [`ResponseRule`] as the receiver of one run.
pub(crate) struct RespondingReceiver<R> {
    pub rule: R,
    pub state: AgentState,
    start_period: u64,
}

impl<R: ResponseRule> RespondingReceiver<R> {
    /// Continues from `saved`, or starts afresh if that is empty.
    pub fn new(rule: R, context: AgentContext, saved: &AgentState) -> Result<Self> {
        let state = load_response_state(&rule.create_state(), saved)?;
        Ok(Self { rule, state, start_period: context.start_period })
    }
}

impl<R: ResponseRule> ReceiverAgent for RespondingReceiver<R> {
    #[inline(always)]
    fn observes_sender(&self, period: u64) -> bool {
        self.rule.observes_sender(period - self.start_period)
    }

    #[inline(always)]
    fn select_action(
        &mut self,
        message: usize,
        _: Clock,
        _: RandomBits,
        sender: Option<Strategy>,
    ) -> f64 {
        self.rule.select_action(&mut self.state, message, sender)
    }

    #[inline(always)]
    fn update(&mut self, transition: &Transition) -> Result<()> {
        self.rule.update_belief(&mut self.state, transition.message, transition.state);
        Ok(())
    }

    fn get_policy(&mut self, clock: Clock) -> ReceiverPolicies {
        if self.observes_sender(clock.period) {
            return ReceiverPolicies::BEST_RESPONSE;
        }
        let policy = ReceiverPolicy::pure(self.state.actions.iter().copied());
        let greedy = (!self.rule.observes_sender(0)).then(|| policy.clone());
        ReceiverPolicies { actual: Some(policy), greedy }
    }

    fn save_state(&self) -> AgentState {
        self.state.clone()
    }
}

/// Runs an [`Agent`] as a receiver whose choices are the game's actions, or a grid of real ones.
pub(crate) struct LearningReceiver<'a, A> {
    agent: A,
    game: &'a FloatGame,
    /// The action that each choice stands for.
    actions: Vec<f64>,
    last_choice: usize,
    /// The buffer behind [`Transition::counterfactual_rewards`].
    rewards: Vec<f64>,
}

impl<'a, A: Agent> LearningReceiver<'a, A> {
    pub fn new(agent: A, AgentContext { game, choice_count, .. }: AgentContext<'a>) -> Self {
        let rewards = vec![0.0; usize::from(agent.needs_counterfactuals()) * choice_count];
        Self {
            agent,
            game,
            actions: game.create_action_grid(choice_count),
            last_choice: 0,
            rewards,
        }
    }
}

impl<A: Agent> ReceiverAgent for LearningReceiver<'_, A> {
    #[inline(always)]
    fn observes_sender(&self, _: u64) -> bool {
        false
    }

    #[inline(always)]
    fn select_action(
        &mut self,
        message: usize,
        clock: Clock,
        bits: RandomBits,
        _: Option<Strategy>,
    ) -> f64 {
        self.last_choice = self.agent.select_action(message, clock, bits);
        self.actions[self.last_choice]
    }

    #[inline(always)]
    fn update(&mut self, transition: &Transition) -> Result<()> {
        let mut transition = Transition { choice: self.last_choice, ..*transition };
        if self.agent.needs_counterfactuals() {
            let Transition { state, message, .. } = transition;
            fill_action_payoffs(self.game, state, message, &self.actions, &mut self.rewards);
            transition.counterfactual_rewards = &self.rewards;
        }
        self.agent.update(&transition).map(drop)
    }

    fn get_policy(&mut self, clock: Clock) -> ReceiverPolicies {
        let (message_count, choice_count) = (self.game.message_count, self.actions.len());
        let choices: Vec<_> = (0..message_count)
            .map(|message| self.agent.get_greedy_action(message) as u32)
            .collect();
        let policy = self.agent.get_policy(clock.period);
        let table =
            policy.to_sparse(&choices, choice_count, clock).to_dense(message_count, choice_count);
        let actual = ReceiverPolicy::mixed(self.game, &table, choice_count);
        let greedy = match policy.probabilities {
            Some(_) => actual.to_most_likely(),
            None => {
                ReceiverPolicy::pure(choices.iter().map(|&choice| self.actions[choice as usize]))
            }
        };
        ReceiverPolicies { actual: Some(actual), greedy: Some(greedy) }
    }

    fn save_state(&self) -> AgentState {
        self.agent.save_state()
    }
}

//! Replays subjects' plays through an [`Agent`], and multiplies its probabilities of their choices.

use super::histories::Play;
use super::{Histories, LogLikelihood, Model};
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::receiver::{ReceiverAgent, ResponseRule, fill_action_payoffs};
use crate::cheap_talk::agents::tabular::{TabularAgent, TabularRule};
use crate::cheap_talk::agents::{
    Agent, AgentContext, AgentState, AgentVisitor, Clock, ReceiverVisitor, Transition,
};
use crate::cheap_talk::random::RngFactory;
use crate::numeric::math::{Real, ln, round_to_index};
use crate::{Error, Result, TaskContext, ensure};

/// The largest number of entries in an agent's table, times the number of treatments.
const MAX_CELL_COUNT: usize = 1 << 24;
/// A product of divisors is converted to its logarithm once it exceeds this.
const MAX_DIVISOR: f64 = 1e100;

/// A validated model, with the plays that it is replayed on.
pub(super) struct Replay<'a> {
    histories: &'a Histories,
    model: &'a Model,
    observation_count: usize,
    choice_count: usize,
    /// The action that each of a receiver's choices stands for.
    actions: Vec<f64>,
    max_round_count: usize,
    task: &'a TaskContext,
}

impl<'a> Replay<'a> {
    /// Replays at most the first `max_round_count` plays of each subject.
    pub fn new(
        histories: &'a Histories,
        model: &'a Model,
        max_round_count: usize,
        task: &'a TaskContext,
    ) -> Result<Self> {
        let Histories { game, exact_game, player, treatment_count, .. } = histories;
        ensure!(
            matches!(model, Model::Sender(_)) == (*player == PlayerId::Sender),
            "the model is of the other side than the histories"
        );
        let (observation_count, choice_count, actions) = match model {
            Model::Sender(sender) => {
                sender.validate()?;
                (game.state_count, game.message_count, Vec::new())
            }
            Model::Receiver(receiver) => {
                receiver.validate(exact_game)?;
                let choice_count =
                    receiver.count_choices(exact_game).ok_or_else(create_rule_error)?;
                (game.message_count, choice_count, game.create_action_grid(choice_count))
            }
        };
        let cell_count =
            observation_count.saturating_mul(choice_count).saturating_mul(*treatment_count);
        if cell_count > MAX_CELL_COUNT {
            return Err(Error::Limit(format!(
                "the agent has {observation_count} rows of {choice_count} choices in each of \
                 {treatment_count} treatments; the maximum of their product is {MAX_CELL_COUNT}. \
                 Select one treatment, or use a coarser game"
            )));
        }
        Ok(Self {
            histories,
            model,
            observation_count,
            choice_count,
            actions,
            max_round_count,
            task,
        })
    }

    /// The log-likelihood of `subjects`. Consecutive subjects may share the random draws of `seed`.
    pub fn replay_subjects(&self, mut subjects: &[u32], seed: u64) -> Result<LogLikelihood> {
        let mut total = LogLikelihood::default();
        while let Some(&subject) = subjects.first() {
            let Histories { game, player, .. } = self.histories;
            let context = AgentContext {
                game,
                player: *player,
                observation_count: self.observation_count,
                choice_count: self.choice_count,
                start_period: 0,
                period_count: 0,
                rng_factory: RngFactory {
                    seed,
                    run_number: subject.into(),
                    player: *player,
                    agent_key: 0,
                },
                sender_view: None,
            };
            let visitor = ReplayVisitor { replay: self, context, subjects, total: &mut total };
            let replayed_count = match self.model {
                Model::Sender(sender) => sender.accept(context, &AgentState::default(), visitor),
                Model::Receiver(receiver) => {
                    receiver.accept(context, &AgentState::default(), visitor)
                }
            }?;
            subjects = &subjects[replayed_count..];
        }
        Ok(total)
    }

    /// The index of the receiver's choice that lies nearest to `action`.
    #[inline(always)]
    fn find_choice(&self, action: f64) -> usize {
        let steps = (action - self.actions[0]) / (self.actions[1] - self.actions[0]);
        (round_to_index(steps.max_scalar(0.0).min(1e9)) as usize).min(self.choice_count - 1)
    }

    #[inline(never)]
    fn fill_counterfactual_rewards(&self, play: &Play, choice: usize, rewards: &mut [f64]) {
        let Histories { game, player, .. } = self.histories;
        match player {
            PlayerId::Sender => rewards.copy_from_slice(self.histories.get_expected_rewards(play)),
            PlayerId::Receiver => {
                fill_action_payoffs(
                    game,
                    play.state.into(),
                    play.message.into(),
                    &self.actions,
                    rewards,
                );
            }
        }
        rewards[choice] = play.reward;
    }

    /// Replays one subject through `agent`, which is in its initial state. `rewards` is the buffer
    /// for counterfactual rewards, and is empty unless the agent needs them.
    #[inline(always)]
    fn replay_subject(
        &self,
        agent: &mut impl Agent,
        subject: usize,
        rewards: &mut [f64],
    ) -> Result<LogLikelihood> {
        let Histories { offsets, plays, player, .. } = self.histories;
        let (offset, is_sender) = (offsets[subject], *player == PlayerId::Sender);
        let plays = &plays[offset..offsets[subject + 1]];
        let (mut exponent, mut divisor) = (0.0, 1.0);
        for (round, play) in plays.iter().enumerate().take(self.max_round_count) {
            self.task.check_cancelled()?;
            let (state, message) = (usize::from(play.state), usize::from(play.message));
            let (observation, choice) =
                if is_sender { (state, message) } else { (message, self.find_choice(play.action)) };
            let clock = Clock { period: round as u64, convergence_period: u64::MAX };
            let probability = agent.force_action(observation, choice, self.choice_count, clock);

            exponent += probability.exponent;
            let product = divisor * probability.divisor;
            if product < MAX_DIVISOR && exponent > f64::NEG_INFINITY {
                divisor = product;
            } else {
                (exponent, divisor) = (exponent - ln(divisor) - ln(probability.divisor), 1.0);
                if !exponent.is_finite() {
                    let impossible_play = Some(offset + round);
                    return Ok(LogLikelihood { value: f64::NEG_INFINITY, impossible_play });
                }
            }

            if play.action.is_nan() {
                continue;
            }
            if !rewards.is_empty() {
                self.fill_counterfactual_rewards(play, choice, rewards);
            }
            let next_play = plays.get(round + 1).filter(|_| is_sender);
            agent.update(&Transition {
                period: clock.period,
                state,
                message,
                action: play.action,
                observation,
                choice,
                reward: play.reward,
                next_observation: next_play.map(|play| play.state.into()),
                counterfactual_rewards: rewards,
            })?;
        }
        Ok(LogLikelihood { value: exponent - ln(divisor), impossible_play: None })
    }
}

fn create_rule_error() -> Error {
    Error::Invalid(
        "receiver has no probabilities of actions, so it has no likelihood; it must be a learner \
         such as QReceiver, Urn or Ewa"
            .into(),
    )
}

/// Replays the first of `subjects` through a new agent, and more for as long as the agent can be
/// reset. Its output is their number.
struct ReplayVisitor<'a, 'b> {
    replay: &'b Replay<'a>,
    context: AgentContext<'a>,
    subjects: &'b [u32],
    total: &'b mut LogLikelihood,
}

impl<'a> AgentVisitor<'a> for ReplayVisitor<'a, '_> {
    type Output = usize;

    fn visit_tabular(self, rule: impl TabularRule + 'a) -> Result<usize> {
        let mut agent = TabularAgent::new(rule, self.context, &AgentState::default())?;
        agent.prepare_replay();
        self.visit_agent(agent)
    }

    fn visit_agent(self, mut agent: impl Agent + 'a) -> Result<usize> {
        let Self { replay, subjects, total, .. } = self;
        let initial = if subjects.len() > 1 { agent.save_state() } else { AgentState::default() };
        let mut rewards =
            vec![0.0; usize::from(agent.needs_counterfactuals()) * replay.choice_count];
        for (index, &subject) in subjects.iter().enumerate() {
            if index > 0 && !agent.try_reset(&initial) {
                return Ok(index);
            }
            *total =
                total.combine(replay.replay_subject(&mut agent, subject as usize, &mut rewards)?);
        }
        Ok(subjects.len())
    }
}

impl<'a> ReceiverVisitor<'a> for ReplayVisitor<'a, '_> {
    fn visit_response_rule(self, _: impl ResponseRule + 'a) -> Result<usize> {
        Err(create_rule_error())
    }

    fn visit_receiver(self, _: impl ReceiverAgent + 'a) -> Result<usize> {
        Err(create_rule_error())
    }
}

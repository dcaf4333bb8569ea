//! Expected dynamics (the mean-field limit): each update is replaced by its expectation.
//!
//! Every tabular rule is affine in its reward, so the expected update after a choice is the update
//! at that choice's expected reward.

mod agents;
mod stability;

use std::ops::RangeInclusive;
use std::rc::Rc;

pub use stability::{Linearization, MAX_RELATIVE_RESIDUAL};
pub(in crate::cheap_talk) use stability::{MAX_JACOBIAN_SIZE, linearize_dynamics};

use self::agents::{ExpectedLearner, ExpectedReceiver, Loader, Outcome};
use super::{Backend, Batch, PhaseContext, RunInput, scalar};
use crate::Result;
use crate::cheap_talk::agents::strategy::Strategy;
use crate::cheap_talk::agents::{AgentState, Clock};
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::metrics::Policies;
use crate::cheap_talk::pools::PoolTracker;
use crate::cheap_talk::{PartitionTimes, PlayerId, RunStatistics};
use crate::numeric::math::{add_scaled, dot};

pub(super) struct ExpectedBackend;

impl Backend for ExpectedBackend {
    fn name(&self) -> &'static str {
        "expected"
    }

    fn supports(&self, phase: &TimedPhase) -> bool {
        phase.has_expected_dynamics() && phase.sender.has_rule() && phase.receiver.has_rule()
    }

    fn batch_size_range(&self, _: &TimedPhase) -> RangeInclusive<usize> {
        1..=1
    }

    fn estimate_memory(&self, phase: &TimedPhase) -> f64 {
        let [sender_bytes, receiver_bytes] = phase.estimate_table_bytes();
        let payoff_bytes = 2.0 * phase.game.state_count() as f64 * receiver_bytes;
        12.0 * (sender_bytes + receiver_bytes) + payoff_bytes
    }

    fn load_batch<'a>(&self, runs: &[RunInput<'a, '_>]) -> Result<Box<dyn Batch + 'a>> {
        Ok(Box::new(ExpectedRun::load(runs[0], None)?))
    }
}

/// Each player's payoffs by message, state and action of a learning receiver.
type PayoffTensors = Rc<[Vec<f64>; 2]>;

/// One run under expected dynamics.
struct ExpectedRun<'a> {
    context: &'a PhaseContext<'a>,
    run_number: u64,
    sender: Box<dyn ExpectedLearner + 'a>,
    receiver: ExpectedReceiver<'a>,
    pools: PoolTracker<'a>,
    period_count: u64,
    payoff_totals: [f64; 2],
    payoffs: PayoffTensors,
    /// By state and message.
    sender_outcomes: Vec<Outcome>,
    joint_probabilities: Vec<f64>,
    /// By message and action.
    receiver_outcomes: Vec<Outcome>,
    /// Two buffers as long as the longest row.
    buffers: [Vec<f64>; 2],
}

impl<'a> ExpectedRun<'a> {
    /// `payoffs` may be shared with another run of the same phase.
    fn load(input: RunInput<'a, '_>, payoffs: Option<PayoffTensors>) -> Result<Self> {
        let RunInput { context, run_number, checkpoint } = input;
        let PhaseContext { phase, game, .. } = context;
        let loader = Loader::new(input, PlayerId::Sender);
        let ExpectedReceiver::Learning(sender) =
            phase.sender.accept(loader.context, loader.saved, loader)?
        else {
            unreachable!("every sender is a learner")
        };
        let loader = Loader::new(input, PlayerId::Receiver);
        let receiver = phase.receiver.accept(loader.context, loader.saved, loader)?;
        let actions = game.create_action_grid(loader.context.choice_count);
        let (state_count, cell_count) = (game.state_count, game.state_count * game.message_count);
        let compute_tensor = |player| {
            let compute_row = |cell| {
                let (state, message) = (cell % state_count, cell / state_count);
                actions.iter().map(move |&action| game.net_payoff(player, state, message, action))
            };
            (0..cell_count).flat_map(compute_row).collect()
        };
        let players = [PlayerId::Sender, PlayerId::Receiver];
        Ok(Self {
            context,
            run_number,
            pools: scalar::create_tracker(input, &*sender),
            sender,
            receiver,
            period_count: checkpoint.statistics.period_count,
            payoff_totals: checkpoint.statistics.payoff_totals.unwrap_or_default(),
            payoffs: payoffs.unwrap_or_else(|| Rc::new(players.map(compute_tensor))),
            sender_outcomes: vec![Outcome::default(); cell_count],
            joint_probabilities: vec![0.0; cell_count],
            receiver_outcomes: vec![Outcome::default(); game.message_count * actions.len()],
            buffers: players.map(|_| vec![0.0; game.message_count.max(actions.len())]),
        })
    }

    fn run_period(&mut self) {
        let (game, period) = (&self.context.game, self.period_count);
        let clock = self.context.create_clock(period, self.pools.histories[0]);
        self.sender.fill_probabilities(clock, &mut self.sender_outcomes);
        let cells = self.sender_outcomes.iter_mut().zip(&mut self.joint_probabilities);
        for (index, (outcome, joint)) in cells.enumerate() {
            outcome.frequency = game.prior[index / game.message_count];
            *joint = outcome.frequency * outcome.probability;
        }
        let receiver_payoff = self.compute_rewards(clock);
        let cells = self.sender_outcomes.iter().zip(&self.joint_probabilities);
        self.payoff_totals[0] += cells.map(|(outcome, joint)| outcome.reward * joint).sum::<f64>();
        self.payoff_totals[1] += receiver_payoff;

        self.sender.add_continuation(&game.prior, &mut self.sender_outcomes);
        self.sender.apply_expected_update(period, &self.sender_outcomes, &mut self.buffers);
        for state in 0..game.state_count {
            self.pools.set_message(0, state, self.sender.get_greedy_action(state), period + 1);
        }
        match &mut self.receiver {
            ExpectedReceiver::Learning(learner) => {
                learner.apply_expected_update(period, &self.receiver_outcomes, &mut self.buffers);
            }
            ExpectedReceiver::Responding(responder) => {
                responder.apply_expected_update(&self.joint_probabilities);
            }
        }
        self.period_count += 1;
    }

    /// Fills in the expected reward of every choice, and returns the receiver's expected payoff.
    fn compute_rewards(&mut self, clock: Clock) -> f64 {
        let Self { sender_outcomes, joint_probabilities, payoffs, buffers, .. } = self;
        let game = &self.context.game;
        let (state_count, message_count) = (game.state_count, game.message_count);
        let mut receiver_payoff = 0.0;
        match &mut self.receiver {
            ExpectedReceiver::Responding(responder) => {
                let policy = self.sender.get_policy(clock.period);
                let strategy =
                    Strategy::new(policy.exploration.rate, policy.probabilities, &self.pools, 0);
                let actions = &mut buffers[0][..message_count];
                responder.fill_actions(clock.period, strategy, actions);
                for state in 0..state_count {
                    for (message, &action) in actions.iter().enumerate() {
                        let cell = state * message_count + message;
                        let [reward, payoff] = game.net_payoffs(state, message, action);
                        sender_outcomes[cell].reward = reward;
                        receiver_payoff += joint_probabilities[cell] * payoff;
                    }
                }
            }
            ExpectedReceiver::Learning(learner) => {
                let action_count = self.receiver_outcomes.len() / message_count;
                let [policy, weighted] = buffers.each_mut().map(|row| &mut row[..action_count]);
                learner.fill_probabilities(clock, &mut self.receiver_outcomes);
                for (message, row) in self.receiver_outcomes.chunks_mut(action_count).enumerate() {
                    policy.iter_mut().zip(&*row).for_each(|(to, from)| *to = from.probability);
                    weighted.fill(0.0);
                    let mut frequency = 0.0;
                    for state in 0..state_count {
                        let cell = state * message_count + message;
                        let offset = (message * state_count + state) * action_count;
                        let [sender_row, receiver_row] =
                            payoffs.each_ref().map(|tensor| &tensor[offset..][..action_count]);
                        sender_outcomes[cell].reward = dot(sender_row, policy);
                        add_scaled(weighted, joint_probabilities[cell], receiver_row);
                        frequency += joint_probabilities[cell];
                    }
                    receiver_payoff += dot(weighted, policy);
                    for (outcome, weighted) in row.iter_mut().zip(&*weighted) {
                        (outcome.frequency, outcome.reward) = (frequency, weighted / frequency);
                    }
                }
            }
        }
        receiver_payoff
    }
}

impl Batch for ExpectedRun<'_> {
    fn run_periods(&mut self, end: u64) -> Result<()> {
        while self.period_count < end {
            self.run_period();
        }
        Ok(())
    }

    fn get_statistics(&self, _: usize) -> RunStatistics {
        let history = self.pools.histories[0];
        self.context.create_statistics(self.period_count, history, self.payoff_totals)
    }

    fn save_agents(&mut self, _: usize) -> Result<[AgentState; 2]> {
        Ok([self.sender.save_state(), self.receiver.save_state()])
    }

    fn get_policies(&mut self, run: usize, period: u64) -> Result<Policies> {
        scalar::compute_policies(self, self.context, (run, self.run_number), period)
    }

    fn get_partition_times(&self, _: usize) -> Option<&PartitionTimes> {
        self.pools.partition_times.first()
    }
}

//! The scalar backend: one run of any agents, in safe code. It is the oracle for the other backends.

mod extended;
mod loading;

use std::ops::RangeInclusive;

pub(in crate::cheap_talk) use loading::{compute_policies, create_tracker, load_run};

use super::{Backend, Batch, PhaseContext, RunInput};
use crate::Result;
use crate::cheap_talk::agents::receiver::{ReceiverAgent, fill_message_payoffs};
use crate::cheap_talk::agents::strategy::Strategy;
use crate::cheap_talk::agents::{Agent, AgentState, Clock, PolicyChange, Transition};
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::metrics::Policies;
use crate::cheap_talk::pools::PoolTracker;
use crate::cheap_talk::random::RandomBits;
use crate::cheap_talk::{PartitionTimes, PlayerId, RunStatistics, Sender, TracedPeriod};
use crate::numeric::random::Rng;

pub(super) struct ScalarBackend;

impl Backend for ScalarBackend {
    fn name(&self) -> &'static str {
        "scalar"
    }

    fn supports(&self, phase: &TimedPhase) -> bool {
        !phase.has_expected_dynamics()
    }

    fn supports_extensions(&self) -> bool {
        true
    }

    fn batch_size_range(&self, _: &TimedPhase) -> RangeInclusive<usize> {
        1..=1
    }

    fn estimate_memory(&self, phase: &TimedPhase) -> f64 {
        let [sender_bytes, receiver_bytes] = phase.estimate_table_bytes();
        let sender_copies = if phase.has_pure_sender() { 2.0 } else { 8.0 };
        sender_copies * sender_bytes + 8.0 * receiver_bytes
    }

    fn load_batch<'a>(&self, runs: &[RunInput<'a, '_>]) -> Result<Box<dyn Batch + 'a>> {
        Ok(load_run(runs[0])?)
    }
}

/// A [`Batch`] of one run that can also be advanced one period at a time.
pub(in crate::cheap_talk) trait TraceableRun: Batch {
    /// Runs one period and describes it.
    fn trace_period(&mut self) -> Result<TracedPeriod>;
}

/// What changes in every period apart from the agents. The loop keeps it in registers.
#[derive(Clone)]
struct Cursor {
    clock: Clock,
    /// The period's state, and the sender's bits that drew it.
    state: usize,
    sender_bits: RandomBits,
    sender_rng: Rng,
    receiver_rng: Rng,
    payoff_totals: [f64; 2],
}

/// One run of a sender `S` against a receiver `R`.
struct ScalarRun<'a, S, R> {
    context: &'a PhaseContext<'a>,
    sender: S,
    receiver: R,
    pools: PoolTracker<'a>,
    cursor: Cursor,
    /// The buffer behind the sender's [`Transition::counterfactual_rewards`].
    rewards: Vec<f64>,
}

impl<S: Agent, R: ReceiverAgent> ScalarRun<'_, S, R> {
    /// Runs one period. Returns the sender's transition and the receiver's payoff.
    #[inline(always)]
    fn run_period(&mut self, cursor: &mut Cursor) -> Result<(Transition<'static>, f64)> {
        let Self { context, sender, receiver, pools, rewards, .. } = self;
        let Cursor { clock: clock @ Clock { period, .. }, state, sender_bits, .. } = *cursor;

        // The sender observes the state and sends a message.
        let message = sender.select_action(state, clock, sender_bits);
        let needs_counterfactuals = sender.needs_counterfactuals();

        // The receiver observes the message, and perhaps the sender's strategy, and acts.
        let mut strategy = None;
        if receiver.observes_sender(period) {
            let policy = sender.get_policy(period);
            strategy = Some(Strategy::new(policy.exploration.rate, policy.probabilities, pools, 0));
        }
        let receiver_bits = RandomBits::draw(&mut cursor.receiver_rng);
        let mut counterfactual_rewards: &[f64] = &[];
        if needs_counterfactuals {
            let inputs = (clock, receiver_bits, strategy);
            fill_message_payoffs(&context.game, state, receiver, inputs, rewards);
            counterfactual_rewards = rewards;
        }
        let action = receiver.select_action(message, clock, receiver_bits, strategy);

        // Both are paid, and nature draws the next state.
        let [sender_payoff, receiver_payoff] = context.game.net_payoffs(state, message, action);
        cursor.payoff_totals[PlayerId::Sender as usize] += sender_payoff;
        cursor.payoff_totals[PlayerId::Receiver as usize] += receiver_payoff;
        cursor.sender_bits = RandomBits::draw(&mut cursor.sender_rng);
        cursor.state = context.state_sampler.sample_state(cursor.sender_bits.high) as usize;
        cursor.clock.period += 1;

        // Both learn. A new greedy message moves its state to another pool.
        let transition = Transition {
            period,
            state,
            message,
            action,
            observation: state,
            choice: message,
            reward: sender_payoff,
            next_observation: Some(cursor.state),
            counterfactual_rewards: &[],
        };
        let changed_states =
            match sender.update(&Transition { counterfactual_rewards, ..transition })? {
                PolicyChange::None => 0..0,
                PolicyChange::Observation => state..state + 1,
                PolicyChange::All => 0..context.game.state_count,
            };
        for state in changed_states {
            pools.set_message(0, state, sender.get_greedy_action(state), period + 1);
            cursor.clock = context.create_clock(period + 1, pools.histories[0]);
        }
        receiver.update(&transition.to_receiver(receiver_payoff))?;
        Ok((transition, receiver_payoff))
    }

    /// Runs one or more periods, until `end` are complete. Returns the outcome of the last.
    #[inline(never)]
    fn run_until(&mut self, end: u64) -> Result<(Transition<'static>, f64)> {
        let mut cursor = self.cursor.clone();
        loop {
            let outcome = self.run_period(&mut cursor)?;
            if cursor.clock.period >= end {
                self.cursor = cursor;
                return Ok(outcome);
            }
        }
    }
}

impl<S: Agent, R: ReceiverAgent> Batch for ScalarRun<'_, S, R> {
    fn run_periods(&mut self, end: u64) -> Result<()> {
        if self.cursor.clock.period < end {
            self.run_until(end)?;
        }
        Ok(())
    }

    fn get_statistics(&self, _: usize) -> RunStatistics {
        let Cursor { clock, payoff_totals, .. } = self.cursor;
        self.context.create_statistics(clock.period, self.pools.histories[0], payoff_totals)
    }

    fn save_agents(&mut self, _: usize) -> Result<[AgentState; 2]> {
        Ok([self.sender.save_state(), self.receiver.save_state()])
    }

    fn get_policies(&mut self, _: usize, period: u64) -> Result<Policies> {
        let clock = self.context.create_clock(period, self.pools.histories[0]);
        let (greedy, message_count) = (self.pools.policy(0), self.context.game.message_count);
        let mut sender = self.sender.get_policy(period).to_sparse(greedy, message_count, clock);
        if matches!(self.context.phase.sender, Sender::Custom(_)) {
            sender = sender.separate_noise(&self.context.game);
        }
        Ok(Policies::new(greedy, sender, self.receiver.get_policy(clock)))
    }

    fn get_partition_times(&self, _: usize) -> Option<&PartitionTimes> {
        self.pools.partition_times.first()
    }
}

impl<S: Agent, R: ReceiverAgent> TraceableRun for ScalarRun<'_, S, R> {
    fn trace_period(&mut self) -> Result<TracedPeriod> {
        let clock = self.cursor.clock;
        let noise = self.sender.get_policy(clock.period).exploration.compute_rate(clock);
        let (Transition { state, message, action, reward, .. }, receiver_payoff) =
            self.run_until(clock.period + 1)?;
        Ok(TracedPeriod {
            state,
            message,
            action: self.context.game.action_value(action),
            sender_payoff: reward,
            receiver_payoff,
            noise,
            value: self.sender.get_value(state, message),
            greedy: self.sender.get_greedy_action(state),
            receiver_signal: 0,
            senders: Box::default(),
        })
    }
}

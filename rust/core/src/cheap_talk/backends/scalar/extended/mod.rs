//! One run of an extended game. The loop is compiled once, for boxed agents and ε-greedy senders.

mod nature;
mod receivers;
mod senders;

use self::nature::{PlayerDraws, RowSampler};
use self::receivers::ExtendedReceiver;
use self::senders::SenderAgent;
use super::TraceableRun;
use crate::cheap_talk::agents::{
    AgentContext, AgentState, Clock, PolicyChange, SenderView, Transition,
};
use crate::cheap_talk::backends::{Batch, PhaseContext, RunInput};
use crate::cheap_talk::game::float::ExtendedGame;
use crate::cheap_talk::metrics::Policies;
use crate::cheap_talk::pools::{PartitionHistory, PoolTracker};
use crate::cheap_talk::{
    ExtendedStatistics, PartitionTimes, PlayerId, RunStatistics, Sender, TracedPeriod, TracedSender,
};
use crate::{Result, ensure};

/// What the loop keeps for one sender, apart from its agent and its message.
struct SenderRecord {
    draws: PlayerDraws,
    observation: usize,
    payoff: f64,
    payoff_total: f64,
    min_payoff: f64,
    /// By message, if the agent learns from them. An infeasible message has the lowest payoff.
    counterfactual_rewards: Option<Vec<f64>>,
}

pub(super) struct ExtendedRun<'a> {
    context: &'a PhaseContext<'a>,
    game: &'a ExtendedGame,
    transition: Option<RowSampler>,
    sender_signal: Option<RowSampler>,
    receiver_signal: Option<RowSampler>,
    senders: Vec<SenderAgent<'a>>,
    records: Vec<SenderRecord>,
    messages: Vec<usize>,
    receiver: ExtendedReceiver<'a>,
    receiver_draws: PlayerDraws,
    receiver_total: f64,
    period: u64,
    state: usize,
    previous_state: Option<u32>,
    /// Each sender is one run of the tracker. `history` counts the changes of all their partitions.
    pools: PoolTracker<'a>,
    history: PartitionHistory,
    partition_times: Option<PartitionTimes>,
}

/// What the receiver observed, did and earned in one period.
struct ReceiverOutcome {
    signal: usize,
    action: f64,
    payoff: f64,
}

impl<'a> ExtendedRun<'a> {
    /// Loads one run of `game`. An agent without saved state starts afresh.
    pub fn new(input: RunInput<'a, '_>, game: &'a ExtendedGame) -> Result<Self> {
        let RunInput { context, checkpoint, .. } = input;
        let (phase, shape, statistics) =
            (&context.phase, game.structure.shape, checkpoint.statistics);
        let (period, totals) =
            (statistics.period_count, statistics.payoff_totals.unwrap_or_default());
        let extended = checkpoint.extended.clone().unwrap_or_default();
        let state_count = context.game.state_count;
        ensure!(
            extended.previous_state.is_none_or(|state| (state as usize) < state_count),
            "a checkpoint has previous_state={:?}; expected one below {state_count}",
            extended.previous_state
        );
        let (mut senders, mut records) = (Vec::new(), Vec::new());
        let (mut pools, no_history) = (
            PoolTracker::new(&game.observation_game),
            PartitionHistory { last_change: 0, change_count: 0 },
        );
        for (sender, sender_game) in game.sender_games.iter().enumerate() {
            let (base, view) = (
                input.create_agent_context(PlayerId::Sender),
                SenderView { game, sender, observation: None },
            );
            let agent_context = AgentContext {
                game: sender_game,
                observation_count: shape.observation_count,
                rng_factory: base.rng_factory.for_sender(sender),
                sender_view: Some(view),
                ..base
            };
            let empty = AgentState::default();
            let saved = match game.is_multi_sender {
                true => checkpoint.sender.parts.get(sender).unwrap_or(&empty),
                false => &checkpoint.sender,
            };
            let agent =
                SenderAgent::new(phase.sender.get_member(sender), agent_context, view, saved)?;
            let policy =
                (0..shape.observation_count).map(|row| agent.get_greedy_message(row) as u32);
            pools.add_run(&Vec::from_iter(policy), no_history);
            records.push(SenderRecord {
                draws: PlayerDraws::new(agent_context.rng_factory, period),
                observation: 0,
                payoff: 0.0,
                min_payoff: sender_game.payoff_bounds(PlayerId::Sender).0,
                payoff_total: *extended.sender_totals.get(sender).unwrap_or(&totals[0]),
                counterfactual_rewards: agent
                    .needs_counterfactuals()
                    .then(|| vec![0.0; shape.message_count]),
            });
            senders.push(agent);
        }
        let receiver_context = AgentContext {
            game: &game.receiver_game,
            observation_count: shape.receiver_observation_count(),
            ..input.create_agent_context(PlayerId::Receiver)
        };
        let times = phase.experiment.partition_shares_from.map(PartitionTimes::new);
        let mut run = Self {
            context,
            game,
            transition: phase.game.transition().map(RowSampler::new),
            sender_signal: phase.game.sender_signal().map(RowSampler::new),
            receiver_signal: phase.game.receiver_signal().map(RowSampler::new),
            senders,
            records,
            messages: vec![0; shape.sender_count],
            receiver: ExtendedReceiver::new(
                phase.receiver,
                game,
                receiver_context,
                &checkpoint.receiver,
            )?,
            receiver_draws: PlayerDraws::new(receiver_context.rng_factory, period),
            receiver_total: totals[1],
            period,
            state: 0,
            previous_state: extended.previous_state,
            pools,
            history: PartitionHistory {
                last_change: statistics.last_change,
                change_count: statistics.partition_changes,
            },
            partition_times: checkpoint.partition_times.clone().or(times),
        };
        run.draw_state();
        for record in &mut run.records {
            record.observation = record
                .draws
                .draw_signal(run.sender_signal.as_ref(), run.state)
                .unwrap_or(run.state);
        }
        run.record_partition();
        Ok(run)
    }

    /// Draws the period's state with the first sender's bits. The first one follows the prior.
    #[inline(always)]
    fn draw_state(&mut self) {
        let high = self.records[0].draws.bits.high;
        self.state = match (&self.transition, self.previous_state) {
            (Some(transition), Some(previous)) => transition.sample_column(previous as usize, high),
            _ => self.context.state_sampler.sample_state(high) as usize,
        };
    }

    /// The greedy messages, by sender and observation.
    fn list_greedy_messages(&self) -> Vec<u32> {
        (0..self.senders.len()).flat_map(|sender| self.pools.policy(sender)).copied().collect()
    }

    #[cold]
    fn record_partition(&mut self) {
        let Some(mut times) = self.partition_times.take() else { return };
        let profiles = self.game.list_greedy_profiles(&self.list_greedy_messages());
        times.record_change(&profiles, &self.game.observation_game.prior, self.period);
        self.partition_times = Some(times);
    }

    /// The index of the receiver's observation of the current messages and `signal`, and its action.
    #[inline(always)]
    fn select_action(&mut self, signal: usize, clock: Clock) -> (usize, f64) {
        let shape = self.game.structure.shape;
        let index =
            shape.encode_profile(self.messages.iter().copied()) * shape.signal_count + signal;
        let (observation, bits) = ((index, &self.messages[..], signal), self.receiver_draws.bits);
        (index, self.receiver.select_action(observation, &mut self.senders, clock, bits))
    }

    /// Computes what each feasible message of `sender` earns, with all other draws unchanged.
    #[inline(never)]
    fn fill_counterfactual_rewards(&mut self, sender: usize, signal: usize, clock: Clock) {
        let Some(mut rewards) = self.records[sender].counterfactual_rewards.take() else { return };
        let (game, sent_message) = (self.game, self.messages[sender]);
        rewards.fill(self.records[sender].min_payoff);
        for &message in &game.structure.feasible_messages[self.records[sender].observation] {
            self.messages[sender] = message as usize;
            let (_, action) = self.select_action(signal, clock);
            rewards[message as usize] = game.sender_games[sender].net_payoff(
                PlayerId::Sender,
                self.state,
                message as usize,
                action,
            );
        }
        self.messages[sender] = sent_message;
        self.records[sender].counterfactual_rewards = Some(rewards);
    }

    #[inline(never)]
    fn run_period(&mut self) -> Result<ReceiverOutcome> {
        let Self { game, period, state, .. } = *self;
        let clock = self.context.create_clock(period, self.history);

        // Each sender observes its signal or the state, and sends a message.
        for ((agent, record), message) in
            self.senders.iter_mut().zip(&self.records).zip(&mut self.messages)
        {
            *message = agent.select_message(record.observation, clock, record.draws.bits);
        }

        // The receiver observes the messages, its signal, and perhaps the strategies, and acts.
        let signal =
            self.receiver_draws.draw_signal(self.receiver_signal.as_ref(), state).unwrap_or(0);
        self.receiver.observe_senders(&mut self.senders, period);
        for sender in 0..self.records.len() {
            if self.records[sender].counterfactual_rewards.is_some() {
                self.fill_counterfactual_rewards(sender, signal, clock);
            }
        }
        let (receiver_observation, action) = self.select_action(signal, clock);

        // Nature draws the next state.
        self.records.iter_mut().for_each(|record| record.draws.advance_period());
        self.receiver_draws.advance_period();
        (self.period, self.previous_state) = (period + 1, Some(state as u32));
        self.draw_state();

        // All are paid, and learn. A sender is not told the state, so its observation stands for it.
        let change_count = self.history.change_count;
        for (sender, (agent, record)) in self.senders.iter_mut().zip(&mut self.records).enumerate()
        {
            let (observation, message) = (record.observation, self.messages[sender]);
            record.payoff = game.sender_games[sender].net_payoffs(state, message, action)[0];
            record.payoff_total += record.payoff;
            record.observation = record
                .draws
                .draw_signal(self.sender_signal.as_ref(), self.state)
                .unwrap_or(self.state);
            let transition = Transition {
                period,
                state: observation,
                message,
                action,
                observation,
                choice: message,
                reward: record.payoff,
                next_observation: Some(record.observation),
                counterfactual_rewards: record
                    .counterfactual_rewards
                    .as_deref()
                    .unwrap_or_default(),
            };
            let changed_rows = match agent.update(&transition)? {
                PolicyChange::None => 0..0,
                PolicyChange::Observation => observation..observation + 1,
                PolicyChange::All => 0..game.structure.shape.observation_count,
            };
            for row in changed_rows {
                let (previous, greedy) =
                    (self.pools.policy(sender)[row] as usize, agent.get_greedy_message(row));
                if previous != greedy {
                    self.receiver.invalidate_messages(sender, [previous, greedy]);
                    self.pools.set_message(sender, row, greedy, period + 1);
                    self.history.change_count +=
                        std::mem::take(&mut self.pools.histories[sender].change_count);
                }
            }
        }
        if self.history.change_count != change_count {
            self.history.last_change = period + 1;
            self.record_partition();
        }
        let payoff = game.sender_games[0].net_payoffs(state, self.messages[0], action)[1];
        self.receiver_total += payoff;
        self.receiver.update(&Transition {
            period,
            state,
            message: receiver_observation,
            action,
            observation: receiver_observation,
            choice: 0,
            reward: payoff,
            next_observation: None,
            counterfactual_rewards: &[],
        })?;
        Ok(ReceiverOutcome { signal, action, payoff })
    }
}

impl Batch for ExtendedRun<'_> {
    fn run_periods(&mut self, end: u64) -> Result<()> {
        (self.period..end).try_for_each(|_| self.run_period().map(drop))
    }

    fn get_statistics(&self, _: usize) -> RunStatistics {
        let payoff_totals = [self.records[0].payoff_total, self.receiver_total];
        self.context.create_statistics(self.period, self.history, payoff_totals)
    }

    fn get_extended_statistics(&self) -> Option<ExtendedStatistics> {
        let records = self.records.iter().filter(|_| self.game.is_multi_sender);
        let sender_totals = records.map(|record| record.payoff_total).collect();
        Some(ExtendedStatistics { previous_state: self.previous_state, sender_totals })
    }

    fn save_agents(&mut self, _: usize) -> Result<[AgentState; 2]> {
        let mut parts: Vec<_> = self.senders.iter().map(SenderAgent::save_state).collect();
        let sender = if self.game.is_multi_sender {
            let values = parts.iter().flat_map(|part| &part.values).copied().collect();
            AgentState { values, parts, ..AgentState::default() }
        } else {
            parts.remove(0)
        };
        Ok([sender, self.receiver.as_agent().save_state()])
    }

    fn get_policies(&mut self, _: usize, period: u64) -> Result<Policies> {
        let clock = self.context.create_clock(period, self.history);
        let mut policies = self.senders.iter_mut().enumerate().map(|(sender, agent)| {
            let policy = agent.compute_sparse_policy(clock);
            match self.context.phase.sender.get_member(sender) {
                Sender::Custom(_) => policy.separate_noise(&self.game.observation_game),
                _ => policy,
            }
        });
        let (sender, other_senders) =
            (policies.next().expect("there is a sender"), policies.collect());
        let receiver = self.receiver.as_agent().get_policy(clock);
        Ok(Policies { greedy: self.list_greedy_messages(), sender, other_senders, receiver })
    }

    fn get_partition_times(&self, _: usize) -> Option<&PartitionTimes> {
        self.partition_times.as_ref()
    }
}

impl TraceableRun for ExtendedRun<'_> {
    fn trace_period(&mut self) -> Result<TracedPeriod> {
        let (clock, state) = (self.context.create_clock(self.period, self.history), self.state);
        let senders = self.senders.iter_mut().zip(&self.records);
        let inputs: Vec<_> = senders
            .map(|(agent, record)| {
                (record.observation, agent.get_policy(clock.period).exploration.compute_rate(clock))
            })
            .collect();
        let ReceiverOutcome { signal, action, payoff } = self.run_period()?;
        let trace_sender = |(sender, (observation, noise)): (usize, (usize, f64))| TracedSender {
            observation,
            message: self.messages[sender],
            payoff: self.records[sender].payoff,
            noise,
            value: self.senders[sender].get_value(observation, self.messages[sender]),
            greedy: self.senders[sender].get_greedy_message(observation),
        };
        let senders: Box<[_]> = inputs.into_iter().enumerate().map(trace_sender).collect();
        let TracedSender { message, payoff: sender_payoff, noise, value, greedy, .. } = senders[0];
        Ok(TracedPeriod {
            state,
            message,
            action: self.context.game.action_value(action),
            sender_payoff,
            receiver_payoff: payoff,
            noise,
            value,
            greedy,
            receiver_signal: signal,
            senders,
        })
    }
}

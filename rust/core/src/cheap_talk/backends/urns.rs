//! The backend for urns on both sides of a coordination game, such as Lewis's.
//!
//! There each urn concentrates on one choice, its mode. A draw that falls well inside the mode's
//! interval is recognized from running sums, in constant time and by a branch that the processor
//! predicts. Any other draw is decided by the agents' own sampler, so the result is exact.

use std::ops::RangeInclusive;

use fearless_simd::dispatch;

use super::lanes::DrawBlock;
use super::{Backend, Batch, PhaseContext, RunInput, scalar};
use crate::cheap_talk::agents::tabular::ValueTable;
use crate::cheap_talk::agents::tabular::sampling::sample_index;
use crate::cheap_talk::agents::urn::{Urn, UrnRule};
use crate::cheap_talk::agents::{AgentState, OnActions};
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::game::PayoffTable;
use crate::cheap_talk::metrics::Policies;
use crate::cheap_talk::pools::PoolTracker;
use crate::cheap_talk::random::to_uniform;
use crate::cheap_talk::{PartitionTimes, PlayerId, Receiver, RunStatistics, Sender};
use crate::numeric::random::Rng;
use crate::{Rational, Result};

/// The running sums are recomputed after this many periods, which bounds their rounding error.
const MAX_DRIFT_PERIODS: u64 = 1 << 16;
/// The distance that a draw keeps from the ends of the mode's interval, relative to the largest
/// total weight. The rounding error of 2¹⁶ additions is under 10⁻¹¹.
const RELATIVE_MARGIN: f64 = 1e-10;

pub(super) struct UrnBackend;

fn get_urns<'a>(phase: &TimedPhase<'a>) -> Option<[&'a Urn; 2]> {
    match (phase.sender, phase.receiver) {
        (Sender::Urn(sender), Receiver::Urn(OnActions { learner, .. })) => Some([sender, learner]),
        _ => None,
    }
}

/// Whether `urn` is reinforced by at most one action in each of `state_count` states.
fn has_sparse_reinforcement(urn: &Urn, table: &PayoffTable, state_count: usize) -> bool {
    let payoffs = &table.layers()[0];
    let count_rewards = |state| {
        payoffs[state..].iter().step_by(state_count).filter(|payoff| !payoff.is_zero()).count()
    };
    urn.is_basic()
        && urn.shift.is_none_or(|shift| shift == 0.0)
        && payoffs.iter().all(|payoff| *payoff >= Rational::ZERO)
        && (0..state_count).all(|state| count_rewards(state) <= 1)
}

impl Backend for UrnBackend {
    fn name(&self) -> &'static str {
        "urns"
    }

    fn supports(&self, phase: &TimedPhase) -> bool {
        let (game, state_count) = (phase.game, phase.game.state_count());
        let (Some([sender, receiver]), Some(tables)) = (get_urns(phase), game.tables()) else {
            return false;
        };
        !phase.has_expected_dynamics()
            && game.is_cheap_talk()
            && game.message_count() >= state_count
            && has_sparse_reinforcement(sender, &tables.sender, state_count)
            && has_sparse_reinforcement(receiver, &tables.receiver, state_count)
    }

    fn batch_size_range(&self, _: &TimedPhase) -> RangeInclusive<usize> {
        1..=1
    }

    fn estimate_memory(&self, phase: &TimedPhase) -> f64 {
        scalar::ScalarBackend.estimate_memory(phase)
    }

    fn load_batch<'a>(&self, runs: &[RunInput<'a, '_>]) -> Result<Box<dyn Batch + 'a>> {
        let input @ RunInput { context, run_number, checkpoint } = runs[0];
        let [sender, receiver] = get_urns(&context.phase).expect("it is supported");
        let sender = Urns::new(sender, input, PlayerId::Sender)?;
        let receiver = Urns::new(receiver, input, PlayerId::Receiver)?;
        let create_outcome = |index| {
            let (state, action) = (index / receiver.choice_count, index % receiver.choice_count);
            let payoffs = context.game.net_payoffs(state, 0, action as f64);
            let reinforcements = [
                sender.rule.compute_reinforcement(payoffs[0]),
                receiver.rule.compute_reinforcement(payoffs[1]),
            ];
            Outcome { payoffs, reinforcements }
        };
        let outcome_count = context.game.state_count * receiver.choice_count;
        let outcomes = (0..outcome_count).map(create_outcome).collect();
        let mut pools = PoolTracker::new(&context.game);
        input.add_to_tracker(&mut pools, &sender.get_modes());
        let (period_count, payoff_totals) = (
            checkpoint.statistics.period_count,
            checkpoint.statistics.payoff_totals.unwrap_or_default(),
        );
        let agents = [sender, receiver];
        let batch =
            UrnRun { context, run_number, agents, outcomes, pools, period_count, payoff_totals };
        Ok(Box::new(batch))
    }
}

/// The result of one action in one state, by player.
struct Outcome {
    payoffs: [f64; 2],
    reinforcements: [f64; 2],
}

/// The running sums of one urn.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Summary {
    total: f64,
    /// The weight of the mode. It is written to the table only when the table is read.
    mode_weight: f64,
    /// The weights before and after the mode, each plus the margin.
    tails: [f64; 2],
    mode: usize,
}

impl Summary {
    fn new(weights: &[f64], mode: usize, margin: f64) -> Self {
        let tails = [&weights[..mode], &weights[mode + 1..]].map(|tail| tail.iter().sum::<f64>());
        let (mode_weight, total) = (weights[mode], tails[0] + weights[mode] + tails[1]);
        Self { total, mode_weight, tails: tails.map(|tail| tail + margin), mode }
    }

    /// Whether `uniform` certainly draws the mode.
    #[inline(always)]
    fn draws_mode(&self, uniform: f64) -> bool {
        let target = self.total * uniform;
        self.tails[0] < target && self.tails[1] < self.total - target
    }

    #[inline(always)]
    fn reinforce_mode(&mut self, reinforcement: f64) {
        self.total += reinforcement;
        self.mode_weight += reinforcement;
    }
}

/// One player's urns.
struct Urns<'a> {
    rule: UrnRule<'a>,
    /// By observation and choice.
    weights: Vec<f64>,
    choice_count: usize,
    summaries: Vec<Summary>,
    margin: f64,
    rng: Rng,
}

impl<'a> Urns<'a> {
    fn new(urn: &'a Urn, input: RunInput<'a, '_>, player: PlayerId) -> Result<Self> {
        let context = input.create_agent_context(player);
        let (rule, choice_count) = (UrnRule::new(urn, context)?, context.choice_count);
        let table = ValueTable::load(&rule, &mut None, context, input.checkpoint.agent(player))?;
        let AgentState { values: weights, greedy, .. } = table.save_state();
        let summarize = |(row, &mode)| Summary::new(row, mode as usize, 0.0);
        let summaries = weights.chunks(choice_count).zip(&greedy).map(summarize).collect();
        let rng = context.rng_factory.create_period_stream(context.period_count);
        Ok(Self { rule, weights, choice_count, summaries, margin: 0.0, rng })
    }

    fn get_modes(&self) -> Vec<u32> {
        self.summaries.iter().map(|summary| summary.mode as u32).collect()
    }

    /// The current weights of the urn of `observation`, and its summary.
    #[inline(always)]
    fn get_urn(&mut self, observation: usize) -> (&mut [f64], &mut Summary) {
        let summary = &mut self.summaries[observation];
        let weights = &mut self.weights[observation * self.choice_count..][..self.choice_count];
        weights[summary.mode] = summary.mode_weight;
        (weights, summary)
    }

    /// Recomputes the sums, with a margin that lasts for [`MAX_DRIFT_PERIODS`].
    fn refresh_summaries(&mut self) {
        let max_total = self.summaries.iter().map(|summary| summary.total).fold(0.0, f64::max);
        let max_growth = MAX_DRIFT_PERIODS as f64 * self.rule.compute_max_reinforcement();
        let margin = RELATIVE_MARGIN * (max_total + max_growth);
        self.margin = margin;
        for observation in 0..self.summaries.len() {
            let (weights, summary) = self.get_urn(observation);
            *summary = Summary::new(weights, summary.mode, margin);
        }
    }

    #[inline(always)]
    fn select_choice(&mut self, observation: usize, uniform: f64) -> usize {
        match &self.summaries[observation] {
            summary if summary.draws_mode(uniform) => summary.mode,
            _ => sample_index(self.get_urn(observation).0, uniform),
        }
    }

    /// Returns whether `choice` became the mode.
    #[inline(always)]
    fn reinforce_choice(&mut self, observation: usize, choice: usize, amount: f64) -> bool {
        let (summary, margin) = (&mut self.summaries[observation], self.margin);
        let is_mode = choice == summary.mode;
        let weight = &mut self.weights[observation * self.choice_count + choice];
        // Neither case is predictable here, so the sums change without a branch.
        let amounts = [[amount, 0.0], [0.0, amount]][usize::from(is_mode)];
        *weight += amounts[0];
        summary.tails[usize::from(choice > summary.mode)] += amounts[0];
        summary.mode_weight += amounts[1];
        summary.total += amount;
        let is_exceeded = *weight > summary.mode_weight;
        if is_exceeded {
            let (weights, summary) = self.get_urn(observation);
            *summary = Summary::new(weights, choice, margin);
        }
        is_exceeded
    }
}

/// One run. `agents` and `payoff_totals` are by player, and `outcomes` by state and action.
struct UrnRun<'a> {
    context: &'a PhaseContext<'a>,
    run_number: u64,
    agents: [Urns<'a>; 2],
    outcomes: Vec<Outcome>,
    pools: PoolTracker<'a>,
    period_count: u64,
    payoff_totals: [f64; 2],
}

/// The states of a block of periods, and each player's uniform numbers.
struct Draws {
    states: [u32; DrawBlock::SIZE],
    uniforms: [[f64; DrawBlock::SIZE]; 2],
}

impl UrnRun<'_> {
    /// Runs the periods of `draws` from `index` on, until `length` or a draw that may miss a mode.
    /// Returns the index of the first period that it did not run.
    #[inline(always)]
    fn run_modes(&mut self, draws: &Draws, mut index: usize, length: usize) -> usize {
        let [sender, receiver] = &mut self.agents;
        let (senders, receivers) = (&mut sender.summaries[..], &mut receiver.summaries[..]);
        let (outcomes, action_count) = (&self.outcomes[..], receiver.choice_count);
        let mut totals = self.payoff_totals;
        while index < length.min(DrawBlock::SIZE) {
            let state = draws.states[index] as usize;
            let sender = &mut senders[state];
            let receiver = &mut receivers[sender.mode];
            if !(sender.draws_mode(draws.uniforms[0][index])
                && receiver.draws_mode(draws.uniforms[1][index]))
            {
                break;
            }
            let outcome = &outcomes[state * action_count + receiver.mode];
            sender.reinforce_mode(outcome.reinforcements[0]);
            receiver.reinforce_mode(outcome.reinforcements[1]);
            totals = [totals[0] + outcome.payoffs[0], totals[1] + outcome.payoffs[1]];
            index += 1;
        }
        self.payoff_totals = totals;
        index
    }

    /// Runs the period `index` of `draws`, whatever is drawn.
    #[inline(always)]
    fn run_period(&mut self, draws: &Draws, index: usize) {
        let ([sender, receiver], state) = (&mut self.agents, draws.states[index] as usize);
        let message = sender.select_choice(state, draws.uniforms[0][index]);
        let action = receiver.select_choice(message, draws.uniforms[1][index]);
        let outcome = &self.outcomes[state * receiver.choice_count + action];
        if sender.reinforce_choice(state, message, outcome.reinforcements[0]) {
            self.pools.set_message(0, state, message, self.period_count + index as u64 + 1);
        }
        receiver.reinforce_choice(message, action, outcome.reinforcements[1]);
        self.payoff_totals[0] += outcome.payoffs[0];
        self.payoff_totals[1] += outcome.payoffs[1];
    }

    #[inline(always)]
    fn run_blocks(&mut self, end: u64) {
        let mut block = DrawBlock::default();
        let mut draws = Draws { states: [0; _], uniforms: [[0.0; _]; 2] };
        while self.period_count < end {
            let length = (end - self.period_count).min(DrawBlock::SIZE as u64) as usize;
            for (agent, uniforms) in self.agents.iter_mut().zip(&mut draws.uniforms).rev() {
                block.fill(&mut agent.rng, length);
                for (uniform, &low) in uniforms.iter_mut().zip(&block.lows[..length]) {
                    *uniform = to_uniform(low);
                }
            }
            self.context.state_sampler.sample_states(&block.highs[..length], &mut draws.states);
            let mut index = self.run_modes(&draws, 0, length);
            while index < length {
                self.run_period(&draws, index);
                index = self.run_modes(&draws, index + 1, length);
            }
            self.period_count += length as u64;
        }
    }
}

impl Batch for UrnRun<'_> {
    fn run_periods(&mut self, end: u64) -> Result<()> {
        while self.period_count < end {
            self.agents.iter_mut().for_each(Urns::refresh_summaries);
            let stop = end.min(self.period_count + MAX_DRIFT_PERIODS);
            dispatch!(self.context.level, _ => self.run_blocks(stop));
        }
        Ok(())
    }

    fn get_statistics(&self, _: usize) -> RunStatistics {
        let history = self.pools.histories[0];
        self.context.create_statistics(self.period_count, history, self.payoff_totals)
    }

    fn save_agents(&mut self, _: usize) -> Result<[AgentState; 2]> {
        let mut states = self.agents.each_mut().map(|agent| {
            agent.refresh_summaries();
            AgentState { values: agent.weights.clone(), ..AgentState::default() }
        });
        states[0].greedy = self.agents[0].get_modes();
        Ok(states)
    }

    fn get_policies(&mut self, run: usize, period: u64) -> Result<Policies> {
        scalar::compute_policies(self, self.context, (run, self.run_number), period)
    }

    fn get_partition_times(&self, _: usize) -> Option<&PartitionTimes> {
        self.pools.partition_times.first()
    }
}

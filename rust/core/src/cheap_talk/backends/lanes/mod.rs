//! The structure-of-arrays state that the vectorized backends share: one lane for each run.

mod exploration;
mod tables;

use std::ops::RangeInclusive;

pub(super) use exploration::ExplorationRates;
use fearless_simd::{f64x8, prelude::*, u32x8};
pub(super) use tables::{ValueTables, gather_greedy};

use super::{PhaseContext, RunInput};
use crate::Result;
use crate::cheap_talk::agents::tabular::TabularRule;
use crate::cheap_talk::agents::{AgentState, Clock};
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::pools::PoolTracker;
use crate::cheap_talk::random::RandomBits;
use crate::cheap_talk::{PlayerId, RunStatistics};
use crate::numeric::random::Rng;
use crate::numeric::row::CHUNK_SIZE;

/// The largest run count of a batch: one run for each bit of a mask.
pub(super) const MAX_RUNS: usize = 64;

/// One item for each run of a batch. Items past the last run are valid and have no meaning.
pub(super) type PerRun<T> = [T; MAX_RUNS];

/// The batch sizes for `phase`. Large tables get fewer runs, so that hot cells stay in cache.
pub(super) fn get_batch_size_range(phase: &TimedPhase) -> RangeInclusive<usize> {
    let [sender_bytes, receiver_bytes] = phase.estimate_table_bytes();
    let max_size = match (sender_bytes.max(receiver_bytes) / 8.0) as usize {
        0..=4_200 => MAX_RUNS,
        4_201..=50_000 => MAX_RUNS / 2,
        50_001..=200_000 => CHUNK_SIZE,
        _ => 1,
    };
    // A vector that is at most half full is slower than its runs one by one.
    let min_size = if max_size == 1 { usize::MAX } else { CHUNK_SIZE / 2 + 1 };
    min_size..=max_size
}

/// Loads the lanes from `offset` on.
#[inline(always)]
pub(super) fn load_floats<S: Simd>(simd: S, items: &PerRun<f64>, offset: usize) -> f64x8<S> {
    f64x8::from_slice(simd, &items[offset..][..CHUNK_SIZE])
}

/// Loads the lanes from `offset` on.
#[inline(always)]
pub(super) fn load_integers<S: Simd>(simd: S, items: &PerRun<u32>, offset: usize) -> u32x8<S> {
    u32x8::from_slice(simd, &items[offset..][..CHUNK_SIZE])
}

/// One player's [`RandomBits`] of the current period, in each run.
#[repr(C, align(64))]
pub(super) struct BitStreams {
    pub high: PerRun<u32>,
    pub low: PerRun<u32>,
    pub rngs: PerRun<Rng>,
}

impl BitStreams {
    /// Draws the next period's bits.
    #[inline(always)]
    pub fn draw_period(&mut self, run_count: usize) {
        for run in 0..run_count.min(MAX_RUNS) {
            RandomBits { high: self.high[run], low: self.low[run] } =
                RandomBits::draw(&mut self.rngs[run]);
        }
    }

    #[inline(always)]
    pub fn get_bits(&self, run: usize) -> RandomBits {
        RandomBits { high: self.high[run], low: self.low[run] }
    }
}

/// One player's [`RandomBits`] of consecutive periods of one run.
pub(super) struct DrawBlock {
    pub highs: [u32; Self::SIZE],
    pub lows: [u32; Self::SIZE],
}

impl Default for DrawBlock {
    fn default() -> Self {
        Self { highs: [0; _], lows: [0; _] }
    }
}

impl DrawBlock {
    pub const SIZE: usize = 512;

    /// Draws `length` periods from `rng`, in a loop that compiles to vector code.
    #[inline(always)]
    pub fn fill(&mut self, rng: &mut Rng, length: usize) {
        let mut local_rng = rng.clone();
        for (high, low) in self.highs[..length].iter_mut().zip(&mut self.lows) {
            RandomBits { high: *high, low: *low } = RandomBits::draw(&mut local_rng);
        }
        *rng = local_rng;
    }
}

/// The state of one tabular player in each run.
pub(super) struct AgentLanes {
    pub tables: ValueTables,
    pub exploration: ExplorationRates,
    pub bits: BitStreams,
    pub start_period: u64,
    pub discount: f64,
    /// Whether the greedy choices are kept up to date.
    pub tracks_greedy: bool,
}

impl AgentLanes {
    pub fn new(rule: &impl TabularRule, runs: &[RunInput], player: PlayerId) -> Result<Self> {
        let contexts: Vec<_> = runs.iter().map(|run| run.create_agent_context(player)).collect();
        let saved: Vec<_> = runs.iter().map(|run| run.checkpoint.agent(player)).collect();
        let rngs = std::array::from_fn(|run| {
            let context = contexts[run.min(runs.len() - 1)];
            context.rng_factory.create_period_stream(context.period_count)
        });
        let start_period = contexts[0].start_period;
        Ok(Self {
            tables: ValueTables::new(rule, &contexts, &saved)?,
            exploration: ExplorationRates::new(rule.exploration_schedule(), start_period, &saved),
            bits: BitStreams { high: [0; _], low: [0; _], rngs },
            start_period,
            discount: rule.discount(),
            tracks_greedy: rule.action_selection().tracks_greedy(player),
        })
    }

    pub fn save_state(&self, run: usize) -> AgentState {
        AgentState {
            values: self.tables.copy_values(run),
            greedy: if self.tracks_greedy { self.tables.copy_policy(run) } else { Vec::new() },
            decay: self.exploration.get_rate(run).save_decay(),
            ..AgentState::default()
        }
    }
}

/// What happens in the current period, in each run.
#[repr(C, align(64))]
pub(super) struct PeriodLanes {
    pub states: PerRun<u32>,
    pub messages: PerRun<u32>,
    /// The indices of the actions, if the receiver is a learner.
    pub choices: PerRun<u32>,
    pub actions: PerRun<f64>,
    /// By player.
    pub payoffs: [PerRun<f64>; 2],
}

/// The state of the runs apart from their agents.
pub(super) struct RunLanes<'a> {
    pub context: &'a PhaseContext<'a>,
    pub pools: PoolTracker<'a>,
    pub period_count: u64,
    pub period: PeriodLanes,
    /// By player.
    pub payoff_totals: [PerRun<f64>; 2],
    run_count: usize,
}

impl<'a> RunLanes<'a> {
    pub fn new(runs: &[RunInput<'a, '_>], senders: &ValueTables) -> Self {
        let context = runs[0].context;
        let (mut pools, mut payoff_totals) = (PoolTracker::new(&context.game), [[0.0; _]; 2]);
        for (run, input) in runs.iter().enumerate() {
            input.add_to_tracker(&mut pools, &senders.copy_policy(run));
            [payoff_totals[0][run], payoff_totals[1][run]] =
                input.checkpoint.statistics.payoff_totals.unwrap_or_default();
        }
        let period = PeriodLanes {
            states: [0; _],
            messages: [0; _],
            choices: [0; _],
            actions: [0.0; _],
            payoffs: [[0.0; _]; 2],
        };
        let period_count = runs[0].checkpoint.statistics.period_count;
        Self { context, pools, period_count, period, payoff_totals, run_count: runs.len() }
    }

    /// The bound lets the compiler drop the bounds checks on [`PerRun`] arrays.
    #[inline(always)]
    pub fn run_count(&self) -> usize {
        self.run_count.min(MAX_RUNS)
    }

    pub fn create_clock(&self, run: usize, period: u64) -> Clock {
        self.context.create_clock(period, self.pools.histories[run])
    }

    /// Starts the decays that are due. Returns the first period at which another may become due.
    pub fn start_decays(&self, rates: &mut ExplorationRates) -> u64 {
        rates.start_decays(|run| self.create_clock(run, self.period_count))
    }

    /// Computes the payoffs of `player` in the current period, and adds them to its totals.
    #[inline(always)]
    pub fn add_payoffs(&mut self, player: PlayerId) {
        let run_count = self.run_count();
        let PeriodLanes { states, messages, actions, payoffs, .. } = &mut self.period;
        let payoffs = &mut payoffs[player as usize][..run_count];
        self.context.game.fill_payoffs(player, states, messages, actions, payoffs);
        for (total, payoff) in self.payoff_totals[player as usize].iter_mut().zip(payoffs) {
            *total += *payoff;
        }
    }

    pub fn get_statistics(&self, run: usize) -> RunStatistics {
        let totals = self.payoff_totals.each_ref().map(|totals| totals[run]);
        self.context.create_statistics(self.period_count, self.pools.histories[run], totals)
    }
}

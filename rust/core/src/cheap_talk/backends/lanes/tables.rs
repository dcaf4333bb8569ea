//! One player's value tables in each run of a batch, with a vectorized argmax.

use std::hint::select_unpredictable;

use fearless_simd::{Level, dispatch, f64x8, prelude::*, u32x8};

use crate::Result;
use crate::cheap_talk::agents::tabular::{TabularRule, Ties, ValueTable, compute_threshold};
use crate::cheap_talk::agents::{AgentContext, AgentState};
use crate::cheap_talk::pools::Switch;
use crate::cheap_talk::random::RngFactory;
use crate::numeric::row::{
    AlignedBuffer, CHUNK_SIZE, find_top_two, gather_pairs, prevent_vectorization,
};

/// A row's greedy choice.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct GreedyEntry {
    /// See [`compute_threshold`].
    pub threshold: f64,
    /// As wide as the threshold, so that one load fetches both.
    pub choice: u64,
}

/// A [`ValueTable`] for each run. The index of a row is `run × observation_count + observation`.
pub struct ValueTables {
    pub observation_count: usize,
    pub choice_count: usize,
    /// The length of a row, including its padding of −∞.
    pub row_stride: usize,
    /// The rows, followed by one cell that absorbs the writes of unused lanes.
    cells: AlignedBuffer,
    greedy: Vec<GreedyEntry>,
    ties: Ties,
    rng_factories: Vec<RngFactory>,
}

impl ValueTables {
    /// Each run continues from `saved`, or draws an initial table if that is empty.
    pub fn new(
        rule: &impl TabularRule,
        contexts: &[AgentContext],
        saved: &[&AgentState],
    ) -> Result<Self> {
        let AgentContext { observation_count, choice_count, period_count, .. } = contexts[0];
        let row_count = contexts.len() * observation_count;
        let row_stride = choice_count.next_multiple_of(CHUNK_SIZE);
        let mut tables = Self {
            observation_count,
            choice_count,
            row_stride,
            cells: AlignedBuffer::filled(f64::NEG_INFINITY, row_count * row_stride + 1),
            greedy: vec![GreedyEntry::default(); row_count],
            ties: rule.action_selection().ties(),
            rng_factories: contexts.iter().map(|context| context.rng_factory).collect(),
        };
        let mut initializer = None;
        for (run, (&context, saved)) in contexts.iter().zip(saved).enumerate() {
            let table = ValueTable::load(rule, &mut initializer, context, saved)?;
            for observation in 0..observation_count {
                let row = run * observation_count + observation;
                tables.cells[row * row_stride..][..choice_count]
                    .copy_from_slice(table.row(observation));
                tables.greedy[row].choice = table.greedy_action(observation) as u64;
                tables.refresh_threshold(run, observation, period_count);
            }
        }
        Ok(tables)
    }

    fn refresh_threshold(&mut self, run: usize, observation: usize, period_count: u64) {
        dispatch!(Level::new(), simd => self.update_greedy(simd, run, observation, period_count));
    }

    /// All rows with their padding, and their greedy choices, which are below `choice_count`.
    #[inline(always)]
    pub fn parts(&self) -> (&[f64], &[GreedyEntry]) {
        (&self.cells, &self.greedy)
    }

    /// Like [`Self::parts`]. A row needs [`Self::update_greedy`] once a value crosses its threshold.
    #[inline(always)]
    pub fn parts_mut(&mut self) -> (&mut [f64], &[GreedyEntry]) {
        (&mut self.cells, &self.greedy)
    }

    /// The table of `run` in row-major order, without padding.
    pub fn copy_values(&self, run: usize) -> Vec<f64> {
        let size = self.observation_count * self.row_stride;
        let mut values = Vec::with_capacity(self.observation_count * self.choice_count);
        for row in self.cells[run * size..][..size].chunks(self.row_stride) {
            values.extend_from_slice(&row[..self.choice_count]);
        }
        values
    }

    /// The greedy choice for each observation in `run`.
    pub fn copy_policy(&self, run: usize) -> Vec<u32> {
        let entries = &self.greedy[run * self.observation_count..][..self.observation_count];
        entries.iter().map(|entry| entry.choice as u32).collect()
    }

    /// The row of index `row` with its padding, and its maximum.
    #[inline(always)]
    pub fn row(&self, row: usize) -> (&[f64], f64) {
        let values = &self.cells[row * self.row_stride..][..self.row_stride];
        (values, values[self.greedy[row].choice as usize])
    }

    /// The vectorized form of [`ValueTable::update_greedy`].
    #[inline(always)]
    pub fn update_greedy<S: Simd>(
        &mut self,
        simd: S,
        run: usize,
        observation: usize,
        period_count: u64,
    ) -> Switch {
        let row = run * self.observation_count + observation;
        let values = &self.cells[row * self.row_stride..][..self.row_stride];
        let from = self.greedy[row].choice as usize;
        let (argmax, maximum, runner_up) = find_top_two(simd, values);
        let is_exceeded = maximum > values[from];
        let mut to = select_unpredictable(is_exceeded, argmax.min(self.choice_count - 1), from);
        if runner_up == maximum {
            // The fence keeps the rare, well-predicted test first.
            prevent_vectorization();
            if is_exceeded && self.ties == Ties::Random {
                let position = (observation, self.observation_count);
                to = self.rng_factories[run].break_tie(values, position, period_count);
            }
        }
        let threshold = compute_threshold(maximum, runner_up);
        self.greedy[row] = GreedyEntry { threshold, choice: to as u64 };
        Switch { from, to }
    }
}

/// The thresholds and the greedy choices of a chunk of rows, with one load for each row.
#[inline(always)]
pub fn gather_greedy<S: Simd>(
    simd: S,
    get_entry: impl Fn(usize) -> GreedyEntry,
) -> (f64x8<S>, u32x8<S>) {
    let (thresholds, choices) = gather_pairs(simd, |lane| {
        let GreedyEntry { threshold, choice } = get_entry(lane);
        [threshold, f64::from_bits(choice)]
    });
    (thresholds, u32x8::from_fn(simd, |lane| choices[lane].to_bits() as u32))
}

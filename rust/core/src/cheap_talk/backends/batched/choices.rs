//! One player's choices in the current period, and vectorized ε-greedy selection.

use fearless_simd::{f64x8, i32x8, prelude::*, u32x8};

use super::weights::Modified;
use crate::cheap_talk::backends::lanes::{
    BitStreams, ExplorationRates, MAX_RUNS, PerRun, ValueTables, gather_greedy, load_floats,
    load_integers,
};
use crate::cheap_talk::random::{RandomBits, compute_exploration_threshold, to_uniform};
use crate::numeric::row::{AlignedBuffer, CHUNK_SIZE, iter_chunk_offsets};

#[repr(C, align(64))]
pub(super) struct Choices {
    /// The index in [`ValueTables`] of the row of each run's observation.
    pub rows: PerRun<u32>,
    pub selected: PerRun<u32>,
    /// The probability of the selected choice, if the rule both samples and explores.
    pub probabilities: PerRun<f64>,
    /// The index of the selected choice's value, and that value after the update.
    pub cells: PerRun<u32>,
    pub updated_values: PerRun<f64>,
    /// Each row's threshold and greedy choice, after [`Self::load_greedy`].
    pub thresholds: PerRun<f64>,
    pub greedy: PerRun<u32>,
    /// The index of each run's first row.
    row_offsets: PerRun<u32>,
    run_count: usize,
    pub choice_count: usize,
    pub row_stride: usize,
    pub has_noise: bool,
    /// The transposed weights: by chunk of runs, choice and lane.
    pub columns: AlignedBuffer,
}

impl Choices {
    pub fn new(run_count: usize, tables: &ValueTables, has_noise: bool) -> Self {
        let &ValueTables { observation_count, choice_count, row_stride, .. } = tables;
        let get_offset = |run| if run < run_count { (run * observation_count) as u32 } else { 0 };
        Self {
            rows: [0; _],
            selected: [0; _],
            probabilities: [1.0; _],
            cells: [0; _],
            updated_values: [0.0; _],
            thresholds: [0.0; _],
            greedy: [0; _],
            row_offsets: std::array::from_fn(get_offset),
            run_count,
            choice_count,
            row_stride,
            has_noise,
            columns: AlignedBuffer::filled(
                0.0,
                run_count.next_multiple_of(CHUNK_SIZE) * row_stride,
            ),
        }
    }

    #[inline(always)]
    pub fn run_count(&self) -> usize {
        self.run_count.min(MAX_RUNS)
    }

    /// A set bit for each run.
    #[inline(always)]
    pub fn run_mask(&self) -> u64 {
        u64::MAX >> (MAX_RUNS - self.run_count())
    }

    /// Starts a period in which the runs have these `observations`.
    #[inline(always)]
    pub fn set_rows<S: Simd>(&mut self, simd: S, observations: &PerRun<u32>) {
        for offset in iter_chunk_offsets(self.run_count) {
            let rows = load_integers(simd, &self.row_offsets, offset)
                + load_integers(simd, observations, offset);
            rows.store_slice(&mut self.rows[offset..][..CHUNK_SIZE]);
        }
    }

    #[inline(always)]
    pub fn load_greedy<S: Simd>(&mut self, simd: S, tables: &ValueTables) {
        let greedy = tables.parts().1;
        for offset in iter_chunk_offsets(self.run_count) {
            let (thresholds, choices) =
                gather_greedy(simd, |lane| greedy[self.rows[offset + lane] as usize]);
            thresholds.store_slice(&mut self.thresholds[offset..][..CHUNK_SIZE]);
            choices.store_slice(&mut self.greedy[offset..][..CHUNK_SIZE]);
        }
    }

    #[inline(always)]
    pub fn select_epsilon_greedy<S: Simd>(
        &mut self,
        simd: S,
        exploration: &ExplorationRates,
        bits: &BitStreams,
    ) {
        // Integers compare faster than floats.
        let threshold =
            compute_exploration_threshold(exploration.rates[0]).filter(|_| !exploration.has_decay);
        let choice_count = self.choice_count as u32;
        for offset in iter_chunk_offsets(self.run_count) {
            let high = load_integers(simd, &bits.high, offset);
            let low = load_integers(simd, &bits.low, offset);
            let explores = match threshold {
                Some(threshold) => low.simd_lt(threshold),
                None => {
                    let rates = load_floats(simd, &exploration.rates, offset);
                    u32x8::from_fn(simd, |lane| u32::from(to_uniform(low[lane]) <= rates[lane]))
                        .simd_eq(1)
                }
            };
            let exploratory = u32x8::from_fn(simd, |lane| {
                RandomBits { high: high[lane], low: low[lane] }.exploratory_action(choice_count)
            });
            let selected = explores.select(exploratory, load_integers(simd, &self.greedy, offset));
            selected.store_slice(&mut self.selected[offset..][..CHUNK_SIZE]);
        }
    }

    /// Copies the selected choices to `output`, and computes the indices of their values.
    #[inline(always)]
    pub fn finish_selection<S: Simd>(&mut self, simd: S, output: &mut PerRun<u32>) {
        let row_stride = self.row_stride as u32;
        for offset in iter_chunk_offsets(self.run_count) {
            let rows = load_integers(simd, &self.rows, offset);
            let selected = load_integers(simd, &self.selected, offset);
            selected.store_slice(&mut output[offset..][..CHUNK_SIZE]);
            (rows * row_stride + selected).store_slice(&mut self.cells[offset..][..CHUNK_SIZE]);
        }
    }

    /// The mask of the runs whose greedy choice may have changed: all if whole rows were modified,
    /// and otherwise those whose updated value crossed its row's threshold.
    #[inline(always)]
    pub fn find_crossings<S: Simd>(&self, simd: S, modified: Modified) -> u64 {
        let mut mask = if modified == Modified::Value { 0 } else { u64::MAX };
        for offset in iter_chunk_offsets(self.run_count) {
            let margins = load_floats(simd, &self.updated_values, offset)
                - load_floats(simd, &self.thresholds, offset);
            let is_greedy = load_integers(simd, &self.selected, offset).simd_eq(load_integers(
                simd,
                &self.greedy,
                offset,
            ));
            let signs = is_greedy.select(i32x8::splat(simd, 1), i32x8::splat(simd, -1));
            let signs = f64x8::from_fn(simd, |lane| f64::from(signs[lane]));
            mask |= (margins * signs).simd_lt(0.0).to_bitmask() << offset;
        }
        mask & self.run_mask()
    }
}

//! Samples each run's choice from a row of weights, by transposing rows into vector lanes.

use fearless_simd::{f64x4, f64x8, prelude::*};

use super::choices::Choices;
use crate::cheap_talk::agents::tabular::sampling::{
    sample_choice, sample_index, sample_index_with_noise, sample_with_noise,
};
use crate::cheap_talk::backends::lanes::{BitStreams, ExplorationRates, load_floats};
use crate::cheap_talk::random::to_uniform;
use crate::numeric::math::{Real, round_to_index};
use crate::numeric::row::{CHUNK_SIZE, iter_chunk_offsets, prevent_vectorization, transpose};

/// A vector with one lane for each of several runs.
trait RunVector<S: Simd>: SimdFloat<S, Element = f64> + Real {}
impl<S: Simd, V: SimdFloat<S, Element = f64> + Real> RunVector<S> for V {}

/// Calls a method with vectors of eight runs if one register holds them, and otherwise of four.
macro_rules! with_native_width {
    ($self:ident.$method:ident$(::<$count:literal>)?($($argument:expr),*)) => {
        match S::f64s::LEN {
            8 => $self.$method::<S, f64x8<S>, 8 $(, $count)?>($($argument),*),
            _ => $self.$method::<S, f64x4<S>, 4 $(, $count)?>($($argument),*),
        }
    };
}

impl Choices {
    /// Samples the choice of the single run `run` from its row of `weights`.
    pub fn sample_run(&mut self, run: usize, weights: &[f64], uniform: f64, noise: f64) {
        let weights = &weights[..self.choice_count];
        let (choice, probability) = match self.has_noise {
            true => sample_index_with_noise(weights, uniform, noise),
            false => (sample_index(weights, uniform), 1.0),
        };
        (self.selected[run], self.probabilities[run]) = (choice as u32, probability);
    }

    /// Samples each run's choice from its row of `weights`, which have the layout of the tables.
    #[inline(always)]
    pub fn sample_rows<S: Simd>(
        &mut self,
        simd: S,
        weights: &[f64],
        exploration: &ExplorationRates,
        bits: &BitStreams,
    ) {
        match if self.has_noise { usize::MAX } else { self.choice_count } {
            ..=4 => with_native_width!(self.sample_short_rows::<4>(simd, weights, bits)),
            5..=8 => with_native_width!(self.sample_short_rows::<8>(simd, weights, bits)),
            9..=12 => with_native_width!(self.sample_short_rows::<12>(simd, weights, bits)),
            13..=16 => with_native_width!(self.sample_short_rows::<16>(simd, weights, bits)),
            _ => {
                with_native_width!(self.transpose_rows(simd, weights));
                self.sample_columns(simd, exploration, bits);
            }
        }
    }

    /// [`Self::sample_rows`] for at most `COUNT` choices, whose columns stay in registers.
    #[inline(always)]
    fn sample_short_rows<S: Simd, V: RunVector<S>, const LANES: usize, const COUNT: usize>(
        &mut self,
        simd: S,
        weights: &[f64],
        bits: &BitStreams,
    ) {
        let (stride, block_count) = (COUNT.next_multiple_of(CHUNK_SIZE), COUNT.div_ceil(LANES));
        for offset in (0..self.run_count().div_ceil(LANES)).map(|vector| vector * LANES) {
            let mut rows = [weights; LANES];
            for (lane, row) in rows.iter_mut().enumerate() {
                *row = &weights[self.rows[offset + lane] as usize * stride..][..stride];
            }
            let mut blocks = [[V::splat(simd, 0.0); LANES]; 4];
            for (index, block) in blocks[..block_count].iter_mut().enumerate() {
                *block = load_columns(simd, rows, index * LANES);
            }
            let columns = blocks.as_flattened();
            let choices = sample_choice(
                #[inline(always)]
                |choice| columns[choice].max_scalar(0.0),
                COUNT,
                V::from_fn(simd, |lane| to_uniform(bits.low[offset + lane])),
            );
            self.store_choices(offset, choices.as_slice());
        }
    }

    /// Copies each run's row of `weights` into [`Self::columns`].
    #[inline(always)]
    fn transpose_rows<S: Simd, V: RunVector<S>, const LANES: usize>(
        &mut self,
        simd: S,
        weights: &[f64],
    ) {
        let (lane_count, stride) = (self.run_count().next_multiple_of(CHUNK_SIZE), self.row_stride);
        let columns = self.columns.as_chunks_mut::<CHUNK_SIZE>().0;
        for offset in (0..lane_count / LANES).map(|vector| vector * LANES) {
            let mut rows = [weights; LANES];
            for (lane, row) in rows.iter_mut().enumerate() {
                *row = &weights[self.rows[offset + lane] as usize * stride..][..stride];
            }
            let blocks =
                columns[offset / CHUNK_SIZE * stride..][..stride].as_chunks_mut::<LANES>().0;
            for (index, block) in
                blocks.iter_mut().enumerate().take(self.choice_count.div_ceil(LANES))
            {
                let transposed = load_columns::<S, V, LANES>(simd, rows, index * LANES);
                for (column, output) in transposed.iter().zip(block) {
                    column.store_slice(&mut output[offset % CHUNK_SIZE..][..LANES]);
                }
                prevent_vectorization();
            }
        }
    }

    /// Samples each run's choice from [`Self::columns`].
    #[inline(always)]
    fn sample_columns<S: Simd>(
        &mut self,
        simd: S,
        exploration: &ExplorationRates,
        bits: &BitStreams,
    ) {
        for offset in iter_chunk_offsets(self.run_count()) {
            let uniforms = f64x8::from_fn(simd, |lane| to_uniform(bits.low[offset + lane]));
            let rates = load_floats(simd, &exploration.rates, offset);
            let columns = &self.columns.as_chunks().0[offset / CHUNK_SIZE * self.row_stride..];
            let columns = &columns[..self.choice_count];
            let get_weight = |choice: usize| f64x8::load_array_ref(simd, &columns[choice]);
            let choices = if self.has_noise {
                let (choices, probabilities) =
                    sample_with_noise(get_weight, columns.len(), uniforms, rates);
                probabilities.store_slice(&mut self.probabilities[offset..][..CHUNK_SIZE]);
                choices
            } else {
                sample_choice(get_weight, columns.len(), uniforms)
            };
            self.store_choices(offset, choices.as_slice());
        }
    }

    #[inline(always)]
    fn store_choices(&mut self, offset: usize, choices: &[f64]) {
        for (selected, &choice) in self.selected[offset..][..choices.len()].iter_mut().zip(choices)
        {
            *selected = round_to_index(choice);
        }
    }
}

/// The columns of `rows` from index `offset` on.
#[inline(always)]
fn load_columns<S: Simd, V: RunVector<S>, const LANES: usize>(
    simd: S,
    rows: [&[f64]; LANES],
    offset: usize,
) -> [V; LANES] {
    let mut block = [V::splat(simd, 0.0); LANES];
    for (vector, row) in block.iter_mut().zip(rows) {
        *vector = V::from_slice(simd, &row[offset..][..LANES]);
    }
    transpose(block)
}

//! A cache of one player's choice weights, refreshed incrementally as values change.

use fearless_simd::{Level, f64x8, prelude::*};

use super::choices::Choices;
use crate::cheap_talk::agents::strategy::StochasticPolicy;
use crate::cheap_talk::agents::tabular::Softmax;
use crate::cheap_talk::backends::lanes::{MAX_RUNS, ValueTables, load_floats};
use crate::numeric::row::{self, AlignedBuffer, CHUNK_SIZE, prevent_vectorization};

/// The part of each run's table that has been modified.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Modified {
    /// The value of the selected choice.
    Value,
    /// The row of the period's observation.
    Row,
    Table,
}

/// The buffers are allocated by the first [`Self::refresh`].
#[derive(Default)]
pub(super) struct Weights {
    /// The anchor weights, in the layout of the tables.
    rows: AlignedBuffer,
    /// The anchor weights by run, choice and observation, as a receiver reads them.
    columns: AlignedBuffer,
    /// See [`Softmax::is_interpolated`]. If so, the next two buffers have the layout of `columns`.
    is_interpolated: bool,
    values: AlignedBuffer,
    corrected: AlignedBuffer,
    /// By run and observation: the reciprocal of the total weight, and the softmax reference.
    scales: AlignedBuffer,
    references: AlignedBuffer,
    /// What has changed since the last refresh.
    modified: Option<Modified>,
    has_stale_corrections: bool,
    choice_count: usize,
    /// The length of a column, including its padding of zeros.
    column_stride: usize,
}

impl Weights {
    pub fn new(tables: &ValueTables, is_interpolated: bool) -> Self {
        Self {
            is_interpolated,
            choice_count: tables.choice_count,
            column_stride: tables.observation_count.next_multiple_of(CHUNK_SIZE),
            modified: Some(Modified::Table),
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn begin_period(&mut self, has_new_anchor: bool) {
        self.has_stale_corrections = self.is_interpolated;
        if has_new_anchor {
            self.invalidate(Modified::Table);
        }
    }

    /// Only the last period's choices are known, so a second modification invalidates everything.
    #[inline(always)]
    pub fn invalidate(&mut self, modified: Modified) {
        self.modified = Some(if self.modified.is_none() { modified } else { Modified::Table });
    }

    pub fn is_stale(&self) -> bool {
        self.modified.is_some() || self.has_stale_corrections
    }

    /// The exact current weights in the layout of the tables, if they are cached.
    #[inline(always)]
    pub fn get_rows(&self) -> Option<&[f64]> {
        (self.modified.is_none() && !self.is_interpolated).then(|| &*self.rows)
    }

    #[inline(always)]
    pub fn get_policy(&self, run: usize, level: Level) -> StochasticPolicy<'_> {
        let (size, stride) = (self.choice_count * self.column_stride, self.column_stride);
        let weights = if self.is_interpolated { &self.corrected } else { &self.columns };
        let scales = &self.scales[run * stride..][..stride];
        StochasticPolicy { weights: &weights[run * size..][..size], scales, level }
    }

    /// Recomputes what is stale. `choices` are those of the last update of `tables`.
    #[inline(always)]
    pub fn refresh<S: Simd>(
        &mut self,
        simd: S,
        softmax: Option<Softmax>,
        tables: &ValueTables,
        choices: &Choices,
    ) {
        let (run_count, observation_count) = (choices.run_count(), tables.observation_count);
        let (row_stride, column_stride) = (tables.row_stride, self.column_stride);
        if self.scales.is_empty() {
            self.allocate_buffers(tables, run_count);
        }
        let modified = self.modified.take();
        let stale_runs = match modified {
            None => 0,
            Some(Modified::Value) => self.refresh_selected(simd, softmax, tables, choices),
            Some(_) => choices.run_mask(),
        };
        for run in row::iter_set_bits(stale_runs) {
            let observed = choices.rows[run] as usize % observation_count;
            let is_table = modified == Some(Modified::Table);
            for observation in if is_table { 0..observation_count } else { observed..observed + 1 }
            {
                self.refresh_row(simd, softmax, tables, run, observation);
                if !self.is_interpolated {
                    let offset = (run * observation_count + observation) * row_stride;
                    let total = row::sum_padded(simd, &self.rows[offset..][..row_stride]);
                    self.scales[run * column_stride + observation] = 1.0 / total;
                }
            }
        }
        if let Some(softmax) = softmax.filter(|_| self.is_interpolated) {
            self.apply_corrections(simd, softmax);
        } else if modified == Some(Modified::Value) {
            let (rows, scales) = (&*self.rows, &mut *self.scales);
            let mut totals = [1.0; MAX_RUNS];
            for (total, &row) in totals.iter_mut().zip(&choices.rows[..run_count]) {
                *total = row::sum_padded(simd, &rows[row as usize * row_stride..][..row_stride]);
            }
            totals[..run_count].iter_mut().for_each(|total| *total = 1.0 / *total);
            for (run, &row) in choices.rows[..run_count].iter().enumerate() {
                scales[row as usize + run * (column_stride - observation_count)] = totals[run];
            }
        }
    }

    #[cold]
    fn allocate_buffers(&mut self, tables: &ValueTables, run_count: usize) {
        let create_zeros = |length| AlignedBuffer::filled(0.0, length);
        let size = run_count * self.choice_count * self.column_stride;
        (self.rows, self.columns) = (create_zeros(tables.parts().0.len()), create_zeros(size));
        [self.values, self.corrected] =
            [if self.is_interpolated { size } else { 0 }; 2].map(create_zeros);
        [self.scales, self.references] = [run_count * self.column_stride; 2].map(create_zeros);
    }

    /// Recomputes the weight of each run's selected choice, which suffices while the reference of
    /// its row is unchanged. Returns the mask of the runs whose reference has changed.
    #[inline(always)]
    fn refresh_selected<S: Simd>(
        &mut self,
        simd: S,
        softmax: Option<Softmax>,
        tables: &ValueTables,
        choices: &Choices,
    ) -> u64 {
        let ((cells, greedy), row_stride) = (tables.parts(), tables.row_stride);
        let run_count = choices.run_count();
        let [mut values, mut maxima, mut references, mut weights] = [[0.0; MAX_RUNS]; 4];
        for run in 0..run_count {
            let row = choices.rows[run] as usize;
            values[run] = cells[row * row_stride + choices.selected[run] as usize];
            maxima[run] = cells[row * row_stride + greedy[row].choice as usize];
            prevent_vectorization();
        }
        for offset in row::iter_chunk_offsets(run_count) {
            let mut chunk = load_floats(simd, &values, offset);
            if let Some(softmax) = softmax {
                let reference = softmax.compute_reference(load_floats(simd, &maxima, offset));
                reference.store_slice(&mut references[offset..][..CHUNK_SIZE]);
                chunk = softmax.compute_anchor_weight(chunk, reference);
            }
            chunk.store_slice(&mut weights[offset..][..CHUNK_SIZE]);
        }
        let (rows, columns, cached) = (&mut *self.rows, &mut *self.columns, &*self.references);
        let (choice_count, column_stride, mut mask) = (self.choice_count, self.column_stride, 0);
        for run in 0..run_count {
            let (row, choice) = (choices.rows[run] as usize, choices.selected[run] as usize);
            let observation = row - run * tables.observation_count;
            let index = (run * choice_count + choice) * column_stride + observation;
            (rows[row * row_stride + choice], columns[index]) = (weights[run], weights[run]);
            if self.is_interpolated {
                self.values[index] = values[run];
            }
            if cached[run * column_stride + observation] != references[run] {
                prevent_vectorization();
                mask |= 1 << run;
            }
        }
        mask
    }

    #[inline(always)]
    fn refresh_row<S: Simd>(
        &mut self,
        simd: S,
        softmax: Option<Softmax>,
        tables: &ValueTables,
        run: usize,
        observation: usize,
    ) {
        let row = run * tables.observation_count + observation;
        let (values, maximum) = tables.row(row);
        let reference = softmax.map_or(0.0, |softmax| softmax.compute_reference(maximum));
        let weights = &mut self.rows[row * values.len()..][..values.len()];
        for (values, weights) in values.as_chunks().0.iter().zip(weights.as_chunks_mut().0) {
            let values = f64x8::load_array_ref(simd, values);
            match softmax {
                Some(softmax) => {
                    softmax.compute_anchor_weight(values, f64x8::splat(simd, reference))
                }
                None => values.max(0.0),
            }
            .store_array(weights);
        }
        let (stride, columns) = (self.column_stride, &mut *self.columns);
        self.references[run * stride + observation] = reference;
        let offset = run * self.choice_count * stride + observation;
        for choice in 0..self.choice_count {
            columns[offset + choice * stride] = weights[choice];
            if self.is_interpolated {
                self.values[offset + choice * stride] = values[choice];
            }
        }
    }

    /// The vectorized form of [`Softmax::fill_corrected_weights`], across observations.
    #[inline(always)]
    fn apply_corrections<S: Simd>(&mut self, simd: S, softmax: Softmax) {
        self.has_stale_corrections = false;
        let [anchors, values, references] = [&self.columns, &self.values, &self.references]
            .map(|buffer| buffer.as_chunks::<CHUNK_SIZE>().0);
        let (corrected, scales) = (self.corrected.as_chunks_mut().0, self.scales.as_chunks_mut().0);
        let (chunk_count, choice_count) = (self.column_stride / CHUNK_SIZE, self.choice_count);
        for run in 0..references.len() / chunk_count {
            for chunk in 0..chunk_count {
                let reference = f64x8::load_array_ref(simd, &references[run * chunk_count + chunk]);
                let mut total = f64x8::splat(simd, Softmax::MIN_TOTAL);
                for choice in 0..choice_count {
                    let index = (run * choice_count + choice) * chunk_count + chunk;
                    let weights = softmax
                        .compute_correction(f64x8::load_array_ref(simd, &values[index]), reference)
                        * f64x8::load_array_ref(simd, &anchors[index]);
                    weights.store_array(&mut corrected[index]);
                    total += weights;
                }
                (f64x8::splat(simd, 1.0) / total)
                    .store_array(&mut scales[run * chunk_count + chunk]);
            }
        }
    }
}

//! The exploration design of the linear bandit, and its least-squares estimator of the type.
//!
//! An action reveals the set S of the types for which it is the best response. The information
//! matrix M of a scheme is the sum of 1_S·1_Sᵀ/|S| over those sets, averaged over the signals.
//! M⁺·1_S/|S| is then an unbiased estimate of the type indicator, within the probes' span.

use std::collections::BTreeMap;
use std::sync::Arc;

use nalgebra::DMatrix;
use rustc_hash::FxHashMap;

use crate::numeric::math::add_scaled;
use crate::persuasion::online::exploration::Spanner;
use crate::persuasion::online::{Commitment, PosteriorTable, Signal};
use crate::{Result, TaskContext};

/// The exploration rate in round t is about this constant divided by √t.
pub const EXPLORATION_SCALE: f64 = 1.0;
/// The ridge added to M, for types that only very rare posteriors distinguish.
pub const MIN_EIGENVALUE: f64 = 1e-10;
const MIN_BATCH_SIZE: u64 = 16;
/// The number of estimates for which a [`TypeEstimator`] preallocates.
const INITIAL_CACHE_CAPACITY: usize = 16;

/// The quantities that depend only on the game.
#[derive(Debug)]
pub struct ExplorationDesign {
    /// The uniform mixture of the spanner's schemes, sorted by posterior.
    pub exploration_signals: Vec<Signal>,
    /// The number of probes.
    pub rank: usize,
    /// The maximum number of observations in a batch.
    pub batch_size: u64,
    /// For each posterior, the first posterior whose best responses partition the types identically.
    representatives: Vec<u32>,
    /// The projection onto the orthogonal complement of the probes' span, plus the ridge. The
    /// inverse of M plus this matrix acts as M⁺ on the span.
    regularizer: DMatrix<f64>,
}

impl ExplorationDesign {
    pub fn new(table: &PosteriorTable, spanner: &Spanner, task: &TaskContext) -> Result<Self> {
        let (type_count, rank) = (table.type_count(), spanner.probes.len());
        let mut mixture = BTreeMap::new();
        for signal in spanner.schemes.iter().flat_map(|scheme| &scheme.signals) {
            *mixture.entry(signal.posterior).or_default() += signal.probability / rank as f64;
        }
        let mut posterior_by_partition = FxHashMap::default();
        let find_representative = |posterior| {
            let actions = table.actions(posterior);
            let find_first_type = |action| actions.iter().position(|other| other == action);
            let partition: Vec<_> = actions.iter().map(find_first_type).collect();
            *posterior_by_partition.entry(partition).or_insert(posterior)
        };
        let mut regularizer = DMatrix::zeros(type_count, type_count);
        for (index, column) in regularizer.as_mut_slice().chunks_mut(type_count).enumerate() {
            task.check_cancelled()?;
            for (indicator, dual) in spanner.indicators.iter().zip(&spanner.duals) {
                add_scaled(column, -dual[index], indicator);
            }
            column[index] += 1.0 + MIN_EIGENVALUE;
        }
        Ok(Self {
            exploration_signals: (mixture.into_iter())
                .map(|(posterior, probability)| Signal { posterior, probability })
                .collect(),
            representatives: table.posteriors().map(find_representative).collect(),
            regularizer,
            batch_size: ((type_count * rank) as u64).max(MIN_BATCH_SIZE),
            rank,
        })
    }

    /// The information matrix of the scheme with `signals`, plus the regularizer.
    pub fn compute_information(
        &self,
        signals: &[Signal],
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<DMatrix<f64>> {
        let mut matrix = self.regularizer.clone();
        let get_representative =
            |signal: &Signal| self.representatives[signal.posterior as usize] as usize;
        let mut partition_probabilities = vec![0.0; table.posterior_count()];
        for signal in signals {
            partition_probabilities[get_representative(signal)] += signal.probability;
        }
        let mut set_sizes = vec![0.0; table.action_count()];
        for signal in signals {
            let probability =
                std::mem::take(&mut partition_probabilities[get_representative(signal)]);
            if probability == 0.0 {
                continue;
            }
            task.check_cancelled()?;
            let actions = table.actions(signal.posterior);
            set_sizes.fill(0.0);
            actions.iter().for_each(|&action| set_sizes[action as usize] += 1.0);
            let columns = matrix.as_mut_slice().chunks_exact_mut(actions.len());
            for (column, &column_action) in columns.zip(actions) {
                let increment = probability / set_sizes[column_action as usize];
                for (entry, &row_action) in column.iter_mut().zip(actions) {
                    *entry += if row_action == column_action { increment } else { 0.0 };
                }
            }
        }
        Ok(matrix)
    }

    /// The exploration rate of a batch that starts after `round_count` rounds.
    pub fn compute_exploration_rate(&self, round_count: u64) -> f64 {
        EXPLORATION_SCALE / ((round_count + self.batch_size) as f64).sqrt()
    }
}

/// The estimator for one scheme, which memoizes its estimates.
#[derive(Clone, Debug)]
pub struct TypeEstimator {
    pub scheme: Arc<Commitment>,
    inverse_information: DMatrix<f64>,
    /// The offset in `estimates` for each (posterior, action) that has been observed.
    offsets: FxHashMap<(u32, u32), usize>,
    estimates: Vec<f64>,
}

impl TypeEstimator {
    pub fn new(
        scheme: Arc<Commitment>,
        design: &ExplorationDesign,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<Self> {
        let type_count = table.type_count();
        let factors = design.compute_information(&scheme.signals, table, task)?.lu();
        let mut inverse_information = DMatrix::identity(type_count, type_count);
        for mut column in inverse_information.column_iter_mut() {
            task.check_cancelled()?;
            if !factors.solve_mut(&mut column) {
                column.fill(0.0);
            }
        }
        Ok(Self {
            scheme,
            inverse_information,
            offsets: FxHashMap::with_capacity_and_hasher(
                INITIAL_CACHE_CAPACITY,
                Default::default(),
            ),
            estimates: Vec::with_capacity(INITIAL_CACHE_CAPACITY * type_count),
        })
    }

    /// M⁺·1_S/|S| for the types S that take `action` at `posterior`, or zero if S is empty.
    #[inline]
    pub fn estimate_type(&mut self, posterior: u32, action: u32, table: &PosteriorTable) -> &[f64] {
        let type_count = table.type_count();
        let offset = *self.offsets.entry((posterior, action)).or_insert_with(|| {
            let (offset, responses) = (self.estimates.len(), table.actions(posterior));
            let set_size = responses.iter().filter(|&&response| response == action).count();
            self.estimates.resize(offset + type_count, 0.0);
            let columns =
                self.inverse_information.as_slice().chunks_exact(type_count).zip(responses);
            for (column, _) in columns.filter(|&(_, &response)| response == action) {
                add_scaled(&mut self.estimates[offset..], 1.0 / set_size as f64, column);
            }
            offset
        });
        &self.estimates[offset..][..type_count]
    }
}

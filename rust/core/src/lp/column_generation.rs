//! Column generation (sifting): prices all columns in floating point, and builds few exactly.

use super::scaling::count_bits;
use super::{Certificate, Column, LinearProgram, Optimum};
use crate::numeric::exact::{IBig, to_scaled_float};
use crate::{Result, TaskContext};

/// The absolute error allowed in each coefficient of an approximate column.
const APPROXIMATION_TOLERANCE: f64 = 4e-9;

/// A [`LinearProgram`] whose columns are computed on demand.
///
/// The search starts from the first `equality_rhs.len()` columns, which should be feasible.
pub struct ImplicitProgram<'a> {
    /// As in [`LinearProgram`].
    pub equality_rhs: Vec<IBig>,
    /// As in [`LinearProgram`].
    pub inequality_rhs: Vec<IBig>,
    /// The number of variables.
    pub column_count: usize,
    /// Computes the column with a given index.
    pub exact_column: &'a dyn Fn(usize) -> Column,
    /// Computes any positive multiple of that column, with its cost divided by `cost_scale` and
    /// its inequality entries by `inequality_scales`. Each coefficient must be within 4e-9 of the
    /// exact one, or the result may be suboptimal. The scales should keep them within ±1.
    pub approximate_column: &'a dyn Fn(usize) -> Column<f64>,
    /// The positive divisor of the approximate costs.
    pub cost_scale: IBig,
    /// The positive divisor of the approximate entries in each inequality row.
    pub inequality_scales: Vec<IBig>,
}

impl ImplicitProgram<'_> {
    /// Solves a restricted program exactly, and adds columns until no reduced cost is positive.
    pub fn solve(&self, task: &TaskContext) -> Result<Certificate> {
        let mut indices = Vec::from_iter(0..self.column_count.min(self.equality_rhs.len()));
        let mut restricted = LinearProgram {
            equality_rhs: self.equality_rhs.clone(),
            inequality_rhs: self.inequality_rhs.clone(),
            columns: indices.iter().map(|&index| (self.exact_column)(index)).collect(),
        };
        let row_count = restricted.row_count();
        let mut table = vec![0.0; self.column_count * (row_count + 1)];
        for (index, coefficients) in table.chunks_mut(row_count + 1).enumerate() {
            task.check_cancelled()?;
            let Column { cost, entries } = (self.approximate_column)(index);
            entries.into_iter().for_each(|(row, entry)| coefficients[row] = -entry);
            coefficients[row_count] = cost;
        }
        let batch_size = 8 * row_count + 32;
        let mut certificate = loop {
            let certificate = restricted.solve(task)?;
            let (duals, denominator) = match &certificate {
                Certificate::Optimal(optimum) => (&optimum.duals, &optimum.dual_denominator),
                Certificate::Infeasible { multipliers } => (multipliers, &IBig::ZERO),
                Certificate::Unbounded { .. } => break certificate,
            };
            let mut candidates = self.screen_columns(&table, duals, denominator);
            if candidates.len() > batch_size {
                candidates.select_nth_unstable_by(batch_size, |a, b| b.0.total_cmp(&a.0));
            }
            let previous_count = indices.len();
            for (rank, &(_, index)) in candidates.iter().enumerate() {
                if rank >= batch_size && indices.len() > previous_count {
                    break;
                }
                task.check_cancelled()?;
                let column = (self.exact_column)(index);
                if column.has_positive_reduced_cost(duals, denominator) {
                    indices.push(index);
                    restricted.columns.push(column);
                }
            }
            if indices.len() == previous_count {
                break certificate;
            }
        };
        if let Certificate::Optimal(Optimum { primal_values: values, .. })
        | Certificate::Unbounded { ray: values } = &mut certificate
        {
            values.iter_mut().for_each(|(index, _)| *index = indices[*index]);
            values.sort_unstable_by_key(|(index, _)| *index);
        }
        Ok(certificate)
    }

    /// Lists (approximate reduced cost, index) for the columns whose exact reduced cost may be
    /// positive. `table` holds each column's negated entries, followed by its cost.
    fn screen_columns(
        &self,
        table: &[f64],
        duals: &[IBig],
        denominator: &IBig,
    ) -> Vec<(f64, usize)> {
        let (equality_duals, inequality_duals) = duals.split_at(self.equality_rhs.len());
        let mut weights = equality_duals.to_vec();
        let scaled_duals = inequality_duals.iter().zip(&self.inequality_scales);
        weights.extend(scaled_duals.map(|(dual, scale)| dual * scale));
        weights.push(denominator * &self.cost_scale);
        let exponent = weights.iter().map(count_bits).max().unwrap_or(0) as usize;
        let weights: Vec<_> =
            weights.iter().map(|weight| to_scaled_float(weight, exponent)).collect();
        let error_bound =
            APPROXIMATION_TOLERANCE * weights.iter().map(|weight| weight.abs()).sum::<f64>();
        let reduced_costs = table
            .chunks(duals.len() + 1)
            .map(|column| column.iter().zip(&weights).map(|(a, b)| a * b).sum());
        reduced_costs.zip(0..).filter(|(reduced_cost, _)| *reduced_cost >= -error_bound).collect()
    }
}

//! Iterative refinement of the costs (Gleixner, Steffy and Wolter, 2016).
//!
//! Replacing c by the exact reduced costs c − Aᵀy, scaled up, leaves the optimal solutions
//! unchanged. It exposes differences below the precision of `f64`, such as those between costs
//! that would tie but for rounding in the input.

use super::Decomposition;
use crate::lp::Column;
use crate::lp::scaling::ScaledProgram;
use crate::numeric::exact::IBig;

/// Floating-point duals are truncated to this many fractional bits.
const FRACTION_BITS: usize = 60;
/// Negative reduced costs are clamped at 2^`CLAMP_BITS` times the error of the duals.
const CLAMP_BITS: usize = 6;
/// The lower bound on that error, in units of 2^−`FRACTION_BITS`.
const MIN_DUAL_ERROR: u32 = 16;

impl Decomposition<'_> {
    /// Replaces `costs` by the clamped reduced costs at `duals`, which has an entry for each row.
    pub(super) fn refine_costs(&mut self, duals: &[f64]) {
        let &ScaledProgram { equality_count, columns, ref row_exponents, .. } = self.program;
        let cost_exponent = self.compute_cost_exponent();
        let exponent = row_exponents.iter().copied().fold(cost_exponent, isize::max);
        let shift = FRACTION_BITS + (exponent - cost_exponent) as usize;
        let unscale = |value: IBig, row: usize| value << (exponent - row_exponents[row]) as usize;
        let to_integer = |(row, dual): (usize, &f64)| {
            let dual = if row < equality_count { *dual } else { dual.max(0.0) };
            unscale(IBig::from((dual * (1u64 << FRACTION_BITS) as f64) as i128), row)
        };
        let duals: Vec<_> = duals.iter().enumerate().map(to_integer).collect();
        let reduced_costs: Vec<_> = (self.costs.iter().zip(columns))
            .map(|(cost, column)| (cost << shift) - column.dot(&duals))
            .collect();
        // Exact duals would make every reduced cost nonpositive, and zero on the support.
        let support = self.basis.iter().flat_map(|&index| &self.proposals[index].values);
        let dual_error = support
            .map(|(column, _)| -&reduced_costs[*column])
            .chain(reduced_costs.iter().max().cloned())
            .fold(IBig::from(MIN_DUAL_ERROR), |max, error| max.max(error >> exponent as usize));
        let clamp = dual_error << CLAMP_BITS;
        // An inequality's dual is minus the reduced cost of its slack, so it is clamped too. Slacks
        // have no cost here, so the clamped dual is added back to the columns' costs.
        let mut slack_duals = vec![IBig::ZERO; equality_count];
        slack_duals.extend(
            (equality_count..duals.len())
                .map(|row| unscale(clamp.clone(), row).min(duals[row].clone())),
        );
        let min_cost = -clamp << exponent as usize;
        let refine = |(reduced_cost, column): (IBig, &Column)| {
            reduced_cost.max(min_cost.clone()) + column.dot(&slack_duals)
        };
        self.costs = reduced_costs.into_iter().zip(columns).map(refine).collect();
        for ((offset, dual), slack_dual) in self.dual_offsets.iter_mut().zip(duals).zip(slack_duals)
        {
            *offset = (&*offset << shift) + dual - slack_dual;
        }
        self.cost_shift += shift;
    }
}

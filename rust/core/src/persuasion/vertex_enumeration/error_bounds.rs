//! Residual-based forward error bounds for a floating-point tableau.
//!
//! `docs/mathematics/exact.md` has the proof.

use fearless_simd::{f64x8, prelude::*};

use super::MAX_BELIEF_ERROR;
use super::chunk::{Chunk, compute_column_indices, select_equal};
use super::polyhedron::Polyhedron;
use super::tableau::{MAX_EXACT_ENTRY, Tableau};

impl Tableau {
    /// Updates the error bound of every column, in up to three stages, until the belief is accurate.
    ///
    /// Stage 0 uses the residual bounds that the pivots propagated, stage 1 measures the residuals,
    /// and stage 2 rebuilds the tableau. An inexact tableau whose integers are small enough to be
    /// exact again starts at stage 2. `scratch` is overwritten.
    #[inline(always)]
    pub fn update_error_bounds<S: Simd>(
        &mut self,
        simd: S,
        polyhedron: &Polyhedron,
        scratch: &mut Self,
    ) {
        let max_integer = self.determinant * (self.max_norm / self.denominator) * polyhedron.scale;
        let can_become_exact = max_integer < MAX_EXACT_ENTRY / 1e4 && !self.is_exact;
        let first_stage = if can_become_exact { 2 } else { 0 };
        for stage in first_stage..3 {
            if stage == 2 {
                self.rebuild(simd, polyhedron, &self.to_basis(polyhedron), scratch);
            }
            if stage > 0 && !self.is_exact {
                self.measure_residuals(simd, polyhedron, &mut scratch.entries);
            }
            self.derive_error_bounds(simd);
            if self.is_belief_accurate(polyhedron) {
                break;
            }
        }
    }

    /// Whether the belief in column 0 is within [`MAX_BELIEF_ERROR`] of the exact belief.
    #[inline(always)]
    pub fn is_belief_accurate(&self, polyhedron: &Polyhedron) -> bool {
        let max_support_size = self.row_variables.len().min(polyhedron.game.state_count());
        self.error_bound(0) * max_support_size as f64 <= MAX_BELIEF_ERROR * self.denominator
    }

    /// Sets each column's error bound to `(3 + 1.5 × Σ norms) × residual`. The bound is valid if
    /// `Σ residuals ≤ 1/16`, and is set to infinity otherwise.
    #[inline(always)]
    fn derive_error_bounds<S: Simd>(&mut self, simd: S) {
        let [mut norms, mut residuals] = [f64x8::splat(simd, 0.0); 2];
        for header in &self.headers {
            (norms, residuals) =
                (norms + header.norms.load(simd), residuals + header.residuals.load(simd));
        }
        let is_valid = 16.0 * residuals.reduce_sum() <= self.denominator;
        let factor =
            if self.is_exact { 0.0 } else { 3.0 + 1.5 * norms.reduce_sum() / self.denominator };
        for header in &mut self.headers {
            let infinity = f64x8::splat(simd, f64::INFINITY);
            let bounds = if is_valid { header.residuals.load(simd) * factor } else { infinity };
            header.error_bounds.store(bounds);
        }
    }

    /// Substitutes each column into the polyhedron's equations and stores its largest residual.
    /// `sums` is a scratch buffer.
    #[inline(always)]
    fn measure_residuals<S: Simd>(
        &mut self,
        simd: S,
        polyhedron: &Polyhedron,
        sums: &mut Vec<Chunk>,
    ) {
        let (state_count, row_count) = (polyhedron.game.state_count(), self.row_variables.len());
        let (objective, zero) = (polyhedron.first_state_variable, f64x8::splat(simd, 0.0));
        let rounding_error = f64::EPSILON * (row_count.min(state_count) + 6) as f64;
        for chunk in 0..self.headers.len() {
            // sums[action variable] = slack + expected payoff, which must be constant in a class.
            let (entries, variables) = (self.chunk(chunk), self.headers[chunk].variables);
            sums.clear();
            sums.resize(objective + 1, Chunk::default());
            sums[objective].store(-entries[self.objective_row()].load(simd));
            let mut belief_sum =
                -select_equal(compute_column_indices(simd, chunk), 0, self.denominator);
            let mut belief_norm = zero + self.denominator;
            let row_variables = self.row_variables.iter().map(|&variable| variable as usize);
            let column_variables = (variables.0.into_iter())
                .filter(|&variable| variable < polyhedron.null_variable() as f64)
                .map(|variable| variable as usize);
            for (index, variable) in row_variables.chain(column_variables).enumerate() {
                let value = match index < row_count {
                    true => entries[index].load(simd),
                    false => select_equal(variables.load(simd), variable, self.denominator),
                };
                let Some(state) = variable.checked_sub(polyhedron.first_state_variable) else {
                    let sum = sums[variable].load(simd) + value;
                    sums[variable].store(sum);
                    continue;
                };
                (belief_sum, belief_norm) = (belief_sum + value, belief_norm + value.abs());
                let rows = polyhedron.coefficients.chunks_exact(state_count);
                for (sum, coefficients) in sums.iter_mut().zip(rows) {
                    sum.store(sum.load(simd) + value * coefficients[state]);
                }
            }
            let mut residual = belief_sum.abs().max(sums[objective].load(simd).abs());
            // `max` may discard a NaN, so a sum that is later multiplied by zero propagates it.
            let mut nan_carrier = belief_sum;
            for (class, tight) in polyhedron.classes.iter().zip(&self.tight_actions) {
                let class_value = sums[tight.reference as usize].load(simd);
                for sum in &sums[class.variables.clone()] {
                    residual = residual.max((sum.load(simd) - class_value).abs());
                    nan_carrier += sum.load(simd);
                }
            }
            let header = &mut self.headers[chunk];
            let allowance = (belief_norm + header.norms.load(simd)) * rounding_error;
            header.residuals.store(residual + allowance + nan_carrier * zero);
        }
    }
}

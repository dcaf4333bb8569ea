//! Primal simplex pivots with Devex pricing, which reoptimize a feasible basis for new costs.
//!
//! The dual simplex method would move every improving variable to the artificial bound, and so lose
//! most of such a basis. It runs after this phase, and repairs whatever infeasibility remains.

use super::{DualSimplex, REFACTORIZATION_INTERVAL, Status};
use crate::linalg::Field;
use crate::numeric::random::Rng;
use crate::{Result, TaskContext};

/// Each basic value is raised by one to two times this, which prevents degenerate pivots.
const PERTURBATION: f64 = 1e-9;

impl DualSimplex<f64> {
    /// Pivots until no reduced cost is positive. Returns false if that takes over about
    /// `max_pivots` pivots, or if an improving edge is unbounded.
    pub fn run_primal_phase(&mut self, max_pivots: usize, task: &TaskContext) -> Result<bool> {
        self.refactorize_basis();
        let mut rhs: Vec<_> = self.equations.iter().map(|equation| equation.rhs).collect();
        let mut rng = Rng::new(0, 0, 0);
        for &variable in self.basis.iter().filter(|&&variable| !self.variables[variable].is_fixed) {
            let factor = 1.0 + rng.next_below(1024) as f64 / 1024.0;
            self.subtract_column(&mut rhs, variable, &(-PERTURBATION * factor));
        }
        let mut weights = vec![1.0; self.status.len()];
        for _ in 0..max_pivots.div_ceil(REFACTORIZATION_INTERVAL) {
            self.basic_values = self.factors.solve(rhs.clone());
            for _ in 0..REFACTORIZATION_INTERVAL {
                task.check_cancelled()?;
                let Some(entering) = self.select_entering_variable(&weights) else {
                    return Ok(true);
                };
                if self.try_primal_pivot(entering, &mut weights).is_none() {
                    return Ok(false);
                }
            }
            self.refactorize_basis();
        }
        Ok(false)
    }

    /// Devex pricing: the greatest squared reduced cost over weight, among the improving variables.
    fn select_entering_variable(&self, weights: &[f64]) -> Option<usize> {
        let score = |variable: usize| {
            self.reduced_costs[variable] * self.reduced_costs[variable] / weights[variable]
        };
        (0..self.status.len())
            .filter(|&variable| {
                self.reduced_costs[variable] > self.tolerance
                    && self.status[variable] != Status::Basic
                    && !self.variables[variable].is_fixed
            })
            .max_by(|&a, &b| score(a).total_cmp(&score(b)))
    }

    /// Makes `entering` basic and updates the Devex `weights`. Returns `None` if nothing can leave.
    fn try_primal_pivot(&mut self, entering: usize, weights: &mut [f64]) -> Option<()> {
        let mut column = vec![0.0; self.basis.len()];
        self.subtract_column(&mut column, entering, &-1.0);
        let direction = self.factors.solve(column);
        // Adding the tolerance breaks ties in favor of the larger pivot, as in Harris's test.
        let ratios = direction.iter().enumerate().filter_map(|(position, &entry)| {
            let is_fixed = self.variables[self.basis[position]].is_fixed;
            let rate = if is_fixed { entry.abs() } else { entry };
            (rate > self.pivot_tolerance)
                .then(|| ((self.basic_values[position].max(0.0) + self.tolerance) / rate, position))
        });
        let (_, position) = ratios.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let mut unit_vector = vec![0.0; self.basis.len()];
        unit_vector[position] = 1.0 / direction[position];
        for (equation, multiplier) in
            self.equations.iter().zip(self.factors.solve_transposed(unit_vector))
        {
            f64::subtract_scaled(&mut self.pivot_row, &multiplier, &equation.terms);
        }
        let (entering_cost, entering_weight) = (self.reduced_costs[entering], weights[entering]);
        for ((cost, weight), rate) in
            self.reduced_costs.iter_mut().zip(weights).zip(&mut self.pivot_row)
        {
            let rate = std::mem::take(rate);
            *cost += entering_cost * rate;
            *weight = weight.max(rate * rate * entering_weight);
        }
        self.update_basis(position, entering, &direction);
        Some(())
    }
}

//! The linear optimization oracle: the optimal scheme for given weights on the types.
//!
//! It maximizes Σ xₚ·valueₚ over x ≥ 0 subject to Σ xₚ·beliefₚ = prior, where p ranges over the
//! candidate posteriors, by the primal simplex method.

use std::sync::Arc;

use fearless_simd::dispatch;

use super::reductions::combine_rows;
use super::{PosteriorTable, Signal};
use crate::lp::PrimalSimplex;
use crate::{Result, TaskContext};

/// The linear program over the posteriors. Each solve is warm-started from the previous basis.
#[derive(Clone, Debug)]
pub struct SchemeOracle {
    /// Rescaled payoffs, indexed by type and then by posterior.
    payoffs: Arc<[f64]>,
    simplex: PrimalSimplex,
    /// The objective coefficient of each posterior.
    pub objective: Vec<f64>,
}

impl SchemeOracle {
    pub fn new(table: &PosteriorTable) -> Self {
        Self {
            payoffs: table.transpose_payoffs().into(),
            simplex: PrimalSimplex::new(table.prior(), table.beliefs()),
            objective: vec![0.0; table.posterior_count()],
        }
    }

    /// Sets the objective to the payoffs weighted by `type_weights`, which may have any sign.
    pub fn set_type_weights(&mut self, type_weights: &[f64], task: &TaskContext) {
        dispatch!(task.vector_path.level, _ => {
            combine_rows(&mut self.objective, type_weights, &self.payoffs);
        });
    }

    /// Maximizes the objective. Returns `false` if the solution is known to be unchanged.
    pub fn maximize_objective(&mut self, task: &TaskContext) -> Result<bool> {
        task.check_cancelled()?;
        let has_changed = self.simplex.maximize(&self.objective, task.vector_path.level);
        if has_changed {
            // Refactorizing makes the solution a function of the basis alone, so a learner that
            // is restored from its basis continues bit for bit.
            self.set_basis(self.basis());
        }
        Ok(has_changed)
    }

    /// Finds the optimal scheme for `type_weights` and returns its objective value.
    pub fn solve_for_weights(&mut self, type_weights: &[f64], task: &TaskContext) -> Result<f64> {
        self.set_type_weights(type_weights, task);
        self.maximize_objective(task)?;
        Ok(evaluate_signals(self.signals(), &self.objective))
    }

    /// The signals of the latest solution.
    pub fn signals(&self) -> impl Iterator<Item = Signal> {
        self.simplex.solution().map(|(column, probability)| Signal::new(column as u32, probability))
    }

    /// The basic posteriors, in ascending order.
    pub fn basis(&self) -> Vec<u32> {
        let mut basis: Vec<u32> =
            self.simplex.basis().iter().map(|&column| column as u32).collect();
        basis.sort_unstable();
        basis
    }

    /// Starts the next solve from `basis`, or from full revelation if `basis` is infeasible.
    pub fn set_basis(&mut self, basis: Vec<u32>) {
        self.simplex
            .set_basis(&basis.into_iter().map(|column| column as usize).collect::<Vec<_>>());
    }
}

/// The expected value of `signals` under `objective`, which has a coefficient for each posterior.
pub fn evaluate_signals(signals: impl IntoIterator<Item = Signal>, objective: &[f64]) -> f64 {
    signals
        .into_iter()
        .map(|signal| signal.probability * objective[signal.posterior as usize])
        .sum()
}

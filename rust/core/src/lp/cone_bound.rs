//! Rigorous upper bounds, in floating point, on a linear function over a polyhedral cone.
//!
//! The program has *mass* variables, which come first, and any number of auxiliary variables:
//!
//! ```text
//! maximize cᵀx   subject to   Gx ≤ 0,   x ≥ 0,   the masses sum to one.
//! ```
//!
//! The constraints must imply that each auxiliary variable is at most one. For any y ≥ 0, the
//! objective is at most (c − Gᵀy)ᵀx. So inaccurate multipliers y weaken the bound but cannot
//! invalidate it, and those for one c remain valid for every other.

use fearless_simd::Level;

use super::PrimalSimplex;
use crate::numeric::math::add_scaled;

/// The allowance for rounding, relative to 1 + |c| in a cost and to 1 in an entry of G.
const ROUNDING_TOLERANCE: f64 = 1e-10;

/// The multipliers and the basis from the last solve over one cone.
#[derive(Clone, Debug)]
pub(crate) struct ConeBound {
    mass_count: usize,
    /// A lower bound on Gᵀy by variable, or empty for y = 0.
    penalties: Vec<f64>,
    /// Variable 0 is the slack of the masses' sum. The rows' slacks follow, and then x.
    basis: Vec<usize>,
}

impl ConeBound {
    /// The bound with y = 0.
    pub fn new(mass_count: usize) -> Self {
        Self { mass_count, penalties: Vec::new(), basis: Vec::new() }
    }

    /// The same bound without a basis, for a cone whose constraints imply those of this one.
    pub fn to_subcone(&self) -> Self {
        Self { penalties: self.penalties.clone(), ..Self::new(self.mass_count) }
    }

    /// An upper bound on the objective `costs`. It is infinite if a value has overflowed.
    pub fn evaluate(&self, costs: &[f64]) -> f64 {
        let (mut mass_bound, mut auxiliary_bound) = (f64::MIN, 0.0);
        for (variable, cost) in costs.iter().enumerate() {
            let penalty = self.penalties.get(variable).unwrap_or(&0.0);
            let excess = cost + ROUNDING_TOLERANCE * (1.0 + cost.abs()) - penalty;
            if !excess.is_finite() {
                return f64::INFINITY;
            } else if variable < self.mass_count {
                mass_bound = mass_bound.max(excess);
            } else {
                auxiliary_bound += excess.max(0.0);
            }
        }
        mass_bound + auxiliary_bound
    }

    /// Whether the multipliers prove that no x is feasible.
    pub fn is_infeasible(&self) -> bool {
        !self.penalties.is_empty() && self.evaluate(&vec![0.0; self.penalties.len()]) < 0.0
    }

    /// Solves for `costs` from the previous basis, keeps the multipliers, and returns the
    /// approximate x. `matrix` is G in row-major order, with entries in [−1, 1].
    pub fn tighten(&mut self, matrix: &[f64], costs: &[f64], level: Level) -> Vec<f64> {
        let (rows, mass_count) = (matrix.chunks_exact(costs.len()), self.mass_count);
        let row_count = 1 + rows.len();
        let mut columns = vec![0.0; row_count * (row_count + costs.len())];
        let (slacks, structural) = columns.split_at_mut(row_count * row_count);
        slacks.iter_mut().step_by(row_count + 1).for_each(|entry| *entry = 1.0);
        for (variable, column) in structural.chunks_exact_mut(row_count).enumerate() {
            column[0] = f64::from(variable < mass_count);
            column[1..]
                .iter_mut()
                .zip(rows.clone())
                .for_each(|(entry, row)| *entry = row[variable]);
        }
        // The right-hand side (1, 0, …, 0) equals the first column.
        let mut simplex = PrimalSimplex::new(&columns[..row_count], &columns);
        if !self.basis.is_empty() {
            simplex.set_basis(&self.basis);
        }
        // The masses may sum to less than one, so that the slack basis is feasible. Shifting their
        // costs above zero fills that sum, unless the cone is empty.
        let shift = 1.0 - costs[..mass_count].iter().copied().fold(f64::MAX, f64::min);
        let mut shifted_costs = [&vec![0.0; row_count], costs].concat();
        shifted_costs[row_count..][..mass_count].iter_mut().for_each(|cost| *cost += shift);
        simplex.maximize(&shifted_costs, level);
        self.basis = simplex.basis().to_vec();
        // With the slacks first, reinverting the basis pivots on few dense columns.
        self.basis.sort_unstable();
        let mut multipliers = simplex.compute_duals(&shifted_costs).split_off(1);
        multipliers.iter_mut().for_each(|multiplier| *multiplier = multiplier.max(0.0));
        self.penalties = vec![-ROUNDING_TOLERANCE * multipliers.iter().sum::<f64>(); costs.len()];
        for (row, multiplier) in rows.zip(multipliers).filter(|(_, multiplier)| *multiplier > 0.0) {
            add_scaled(&mut self.penalties, multiplier, row);
        }
        let mut solution = vec![0.0; shifted_costs.len()];
        simplex.basic_solution().for_each(|(variable, value)| solution[variable] = value);
        solution.split_off(row_count)
    }
}

//! The revised dual simplex method, with steepest-edge pricing and a long-step ratio test.
//!
//! It maximizes cᵀx subject to Ax = b and x ≥ 0 in floating point of any precision. Equations may
//! be added between pivots. With p bits of precision, the tolerance is 2^(6 − 7p/8).
//!
//! A *GUB row* (generalized upper bound) is an equation that only sums its variables. If exactly one
//! of them is basic, that is the row's *key*, and it equals the right-hand side. One pivot may
//! change the keys of many GUB rows.

mod primal_phase;
mod ratio_test;

use super::float::Float;
use crate::linalg::{SingularMatrix, SparseLu};
use crate::numeric::exact::IBig;
use crate::{Result, TaskContext};

/// The number of pivots between factorizations of the basis.
const REFACTORIZATION_INTERVAL: usize = 40;
/// Rounding can drive an updated steepest-edge weight to zero or below.
const MIN_EDGE_WEIGHT: f64 = 1e-4;

/// The basis status of a variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Status {
    AtZero,
    /// Nonbasic at a large upper bound, where a positive reduced cost is dual feasible. This lets
    /// the method start from any basis.
    AtArtificialBound,
    Basic,
}

/// The result of a sequence of pivots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    Optimal,
    /// No pivot can bring the basic `variable` to zero. It is negative, or else fixed and positive.
    Infeasible {
        variable: usize,
        is_negative: bool,
    },
    Unfinished,
}

#[derive(Clone, Default)]
pub(super) struct Variable<T> {
    pub cost: T,
    /// Whether it is constrained to zero.
    pub is_fixed: bool,
    /// Its GUB row, which must precede its other equations.
    pub gub_row: Option<usize>,
    /// Its coefficients as (equation, value).
    entries: Vec<(usize, T)>,
    /// For a basic variable, the squared norm of its row of B⁻¹.
    edge_weight: f64,
}

pub(super) struct Equation<T> {
    /// The coefficients as (variable, value). The last is the slack, with coefficient one.
    pub terms: Vec<(usize, T)>,
    pub rhs: T,
}

impl<T> Equation<T> {
    fn slack(&self) -> usize {
        self.terms[self.terms.len() - 1].0
    }
}

/// The state of the method. A *position* is an index into `basis`.
pub(super) struct DualSimplex<T> {
    pub variables: Vec<Variable<T>>,
    pub status: Vec<Status>,
    pub equations: Vec<Equation<T>>,
    /// The primal and dual feasibility tolerance.
    pub tolerance: T,
    pivot_tolerance: T,
    pub pivot_count: usize,
    basis: Vec<usize>,
    basic_values: Vec<T>,
    reduced_costs: Vec<T>,
    /// By variable, the change in reduced cost for a unit dual step. It is zero between pivots.
    pivot_row: Vec<T>,
    factors: SparseLu<T>,
    one: T,
    artificial_bound: T,
}

impl<T: Float> DualSimplex<T> {
    /// A program with one variable for each `status`, zero costs and no equations.
    pub fn new(status: Vec<Status>, precision: isize) -> Self {
        let power_of_two = |exponent: isize| T::from_scaled(&IBig::ONE, -exponent, precision);
        let tolerance_exponent = 6 + precision / 8 - precision;
        Self {
            variables: vec![Variable { edge_weight: 1.0, ..Variable::default() }; status.len()],
            equations: Vec::new(),
            tolerance: power_of_two(tolerance_exponent),
            pivot_tolerance: power_of_two(tolerance_exponent + precision / 5),
            pivot_count: 0,
            basis: Vec::new(),
            basic_values: Vec::new(),
            reduced_costs: Vec::new(),
            pivot_row: vec![T::default(); status.len()],
            factors: SparseLu::default(),
            one: power_of_two(0),
            artificial_bound: power_of_two(precision / 16),
            status,
        }
    }

    pub fn add_equation(&mut self, equation: Equation<T>) {
        for (variable, entry) in &equation.terms {
            self.variables[*variable].entries.push((self.equations.len(), entry.clone()));
        }
        self.equations.push(equation);
    }

    /// (variable, value) for the basic variables, then for those at the artificial bound.
    pub fn solution(&self) -> impl Iterator<Item = (usize, &T)> {
        let at_bound = self.find_variables(Status::AtArtificialBound);
        let basic = self.basis.iter().copied().zip(&self.basic_values);
        basic.chain(at_bound.map(|variable| (variable, &self.artificial_bound)))
    }

    /// Makes the variable of greatest reduced cost the key of each GUB row, then moves the
    /// variables whose reduced cost is still positive to the artificial bound.
    pub fn make_dual_feasible(&mut self) {
        self.refactorize_basis();
        for (row, key_position) in self.find_key_positions().into_iter().enumerate() {
            let Some(position) = key_position else { continue };
            let costs = &self.reduced_costs;
            let key = (self.equations[row].terms.iter())
                .map(|(variable, _)| *variable)
                .filter(|&variable| !self.variables[variable].is_fixed)
                .reduce(|a, b| if costs[b] > costs[a] { b } else { a });
            if let Some(key) = key {
                self.status.swap(key, self.basis[position]);
            }
        }
        self.refactorize_basis();
        for (index, status) in self.status.iter_mut().enumerate() {
            if *status != Status::Basic {
                let is_improving =
                    !self.variables[index].is_fixed && self.reduced_costs[index] > self.tolerance;
                *status = if is_improving { Status::AtArtificialBound } else { Status::AtZero };
            }
        }
    }

    /// Refactorizes the basis and performs up to [`REFACTORIZATION_INTERVAL`] pivots.
    /// Infeasibility is reported only from a fresh factorization.
    pub fn run_pivots(&mut self, task: &TaskContext) -> Result<Outcome> {
        self.refactorize_basis();
        let mut rhs: Vec<_> = self.equations.iter().map(|equation| equation.rhs.clone()).collect();
        for variable in self.find_variables(Status::AtArtificialBound) {
            self.subtract_column(&mut rhs, variable, &self.artificial_bound);
        }
        self.basic_values = self.factors.solve(rhs);
        for iteration in 0..REFACTORIZATION_INTERVAL {
            task.check_cancelled()?;
            let Some(position) = self.select_leaving_position() else {
                return Ok(Outcome::Optimal);
            };
            let variable = self.basis[position];
            let is_negative = self.basic_values[position].is_negative();
            self.pivot_count += 1;
            if !self.try_pivot(position, is_negative) {
                let infeasible = Outcome::Infeasible { variable, is_negative };
                return Ok(if iteration == 0 { infeasible } else { Outcome::Unfinished });
            }
        }
        Ok(Outcome::Unfinished)
    }

    fn find_variables(&self, status: Status) -> impl Iterator<Item = usize> {
        (0..self.status.len()).filter(move |&variable| self.status[variable] == status)
    }

    /// Factorizes B, replacing linearly dependent columns by slacks, and recomputes the reduced
    /// costs. The slacks of equations that have not been added are left out of `basis`.
    fn refactorize_basis(&mut self) {
        self.factors = loop {
            let get_entries = |variable: usize| &self.variables[variable].entries[..];
            let basic = self.find_variables(Status::Basic);
            self.basis = basic.filter(|&variable| !get_entries(variable).is_empty()).collect();
            match SparseLu::new(&Vec::from_iter(self.basis.iter().copied().map(get_entries))) {
                Ok(factors) => break factors,
                Err(SingularMatrix { rows, columns }) => {
                    for position in columns {
                        self.status[self.basis[position]] = Status::AtZero;
                    }
                    for row in rows {
                        self.status[self.equations[row].slack()] = Status::Basic;
                    }
                }
            }
        };
        let basic_costs = self.basis.iter().map(|&variable| self.variables[variable].cost.clone());
        let duals = self.factors.solve_transposed(basic_costs.collect());
        self.reduced_costs = self.variables.iter().map(|variable| variable.cost.clone()).collect();
        for (equation, dual) in self.equations.iter().zip(&duals) {
            T::subtract_scaled(&mut self.reduced_costs, dual, &equation.terms);
        }
    }

    /// By equation, the position of its key, if it is a GUB row that has one.
    fn find_key_positions(&self) -> Vec<Option<usize>> {
        let mut counts_and_positions = vec![(0, 0); self.equations.len()];
        for (position, &variable) in self.basis.iter().enumerate() {
            if let Some(row) = self.variables[variable].gub_row {
                counts_and_positions[row] = (counts_and_positions[row].0 + 1, position);
            }
        }
        let rows = counts_and_positions.into_iter();
        rows.map(|(basic_count, position)| (basic_count == 1).then_some(position)).collect()
    }

    /// Subtracts `factor` times the column of `variable` from `rhs`.
    fn subtract_column(&self, rhs: &mut [T], variable: usize, factor: &T) {
        let entries = &self.variables[variable].entries;
        entries.iter().for_each(|(row, entry)| rhs[*row].subtract_product(entry, factor));
    }

    /// Dual steepest-edge pricing: the greatest squared infeasibility over edge weight.
    fn select_leaving_position(&self) -> Option<usize> {
        let basic = self.basis.iter().zip(&self.basic_values).enumerate();
        let scores = basic.filter_map(|(position, (&variable, value))| {
            let Variable { is_fixed, edge_weight, .. } = self.variables[variable];
            let is_infeasible = (is_fixed || value.is_negative()) && value.abs() > self.tolerance;
            is_infeasible.then(|| (value.magnitude() * value.magnitude() / edge_weight, position))
        });
        scores.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, position)| position)
    }

    /// Pivots the variable at `position` out of the basis. Returns false if none can enter.
    fn try_pivot(&mut self, position: usize, is_negative: bool) -> bool {
        let zeros = vec![T::default(); self.basis.len()];
        let mut unit_vector = zeros.clone();
        unit_vector[position] = if is_negative { self.one.clone() } else { self.one.negate() };
        let inverse_row = self.factors.solve_transposed(unit_vector);
        for (equation, multiplier) in self.equations.iter().zip(&inverse_row) {
            T::subtract_scaled(&mut self.pivot_row, multiplier, &equation.terms);
        }
        let mut key_positions = self.find_key_positions();
        if let Some(row) = self.variables[self.basis[position]].gub_row {
            key_positions[row] = None;
        }
        let step = self.run_ratio_test(&key_positions, self.basic_values[position].abs());
        let negated_length = step.as_ref().map_or_else(T::default, |step| step.length.negate());
        for (reduced_cost, rate) in self.reduced_costs.iter_mut().zip(&mut self.pivot_row) {
            reduced_cost.subtract_product(&negated_length, &std::mem::take(rate));
        }
        let Some(step) = step else { return false };
        self.flip_variables(&step.flipped, &key_positions, zeros.clone());
        let mut column = zeros;
        for (row, entry) in &self.variables[step.entering].entries {
            column[*row] = entry.clone();
        }
        let direction = self.factors.solve(column);
        if direction[position].abs() <= self.tolerance {
            return false;
        }
        self.update_edge_weights(position, step.entering, inverse_row, &direction, is_negative);
        self.update_basis(position, step.entering, &direction);
        true
    }

    /// Forrest and Goldfarb's update of the steepest-edge weights. GUB rows are left out of them.
    fn update_edge_weights(
        &mut self,
        position: usize,
        entering: usize,
        mut inverse_row: Vec<T>,
        direction: &[T],
        is_negative: bool,
    ) {
        for (entry, equation) in inverse_row.iter_mut().zip(&self.equations) {
            if self.variables[equation.slack()].gub_row.is_some() {
                *entry = T::default();
            }
        }
        let norm: f64 = inverse_row.iter().map(|entry| entry.magnitude() * entry.magnitude()).sum();
        let (products, pivot) = (self.factors.solve(inverse_row), direction[position].to_f64());
        let cross_factor = if is_negative { 2.0 } else { -2.0 };
        for ((&variable, entry), product) in self.basis.iter().zip(direction).zip(products) {
            if !entry.is_zero() {
                let ratio = entry.to_f64() / pivot;
                let change = ratio * (ratio * norm - cross_factor * product.to_f64());
                let weight = &mut self.variables[variable].edge_weight;
                *weight = (*weight + change).max(MIN_EDGE_WEIGHT);
            }
        }
        self.variables[entering].edge_weight = (norm / (pivot * pivot)).max(MIN_EDGE_WEIGHT);
    }

    /// Takes the primal step along `direction` = B⁻¹a, and makes `entering` basic at `position`.
    fn update_basis(&mut self, position: usize, entering: usize, direction: &[T]) {
        let step = self.basic_values[position].multiply(&direction[position].reciprocal());
        for (value, entry) in self.basic_values.iter_mut().zip(direction) {
            value.subtract_product(&step, entry);
        }
        self.basic_values[position] = match self.status[entering] {
            Status::AtArtificialBound => self.artificial_bound.add(&step),
            _ => step,
        };
        // Cost shifting: the ratio test overshoots by a tolerance, and a basic reduced cost is zero.
        let cost = &mut self.variables[entering].cost;
        *cost = cost.subtract(&std::mem::take(&mut self.reduced_costs[entering]));
        self.status[self.basis[position]] = Status::AtZero;
        (self.status[entering], self.basis[position]) = (Status::Basic, entering);
        self.factors.replace_column(position, direction);
    }
}

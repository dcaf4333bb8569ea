//! Row generation: runs the dual simplex method on a relaxation, and adds violated inequalities.

use super::dual_simplex::{DualSimplex, Equation, Outcome, Status};
use super::float::Float;
use super::scaling::{ScaledProgram, count_bits};
use crate::numeric::exact::IBig;
use crate::numeric::random::Rng;
use crate::{Result, TaskContext};

/// A floating-point relaxation with all variables, all equalities and some of the inequalities.
pub(super) struct RowGeneration<'a, T> {
    program: &'a ScaledProgram<'a>,
    /// The number of significand bits of `T`.
    precision: isize,
    pub simplex: DualSimplex<T>,
    /// The scaled right-hand side of every row of `program`.
    rhs: Vec<T>,
    /// By row of `program`, whether `simplex` has it.
    is_included: Vec<bool>,
}

impl<'a> RowGeneration<'a, f64> {
    /// Starts from the primal feasible basis `status`, with all rows, and reoptimizes it.
    /// Returns `None` if that fails within `max_pivots` pivots.
    pub fn from_feasible_basis(
        program: &'a ScaledProgram,
        status: Vec<Status>,
        max_pivots: usize,
        task: &TaskContext,
    ) -> Result<Option<Self>> {
        let mut solver = Self::with_equalities(program, Some(status), 53);
        solver.add_inequalities(Vec::from_iter(program.equality_count..program.rhs.len()));
        Ok(solver.simplex.run_primal_phase(max_pivots, task)?.then_some(solver))
    }
}

impl<'a, T: Float> RowGeneration<'a, T> {
    /// Starts from the basis `warm_start`, or else from the slack basis.
    pub fn new(
        program: &'a ScaledProgram,
        warm_start: Option<Vec<Status>>,
        precision: isize,
    ) -> Self {
        let mut solver = Self::with_equalities(program, warm_start, precision);
        let binding_rows = (program.equality_count..program.rhs.len())
            .filter(|row| solver.simplex.status[program.columns.len() + row] != Status::Basic);
        solver.add_inequalities(binding_rows.collect());
        solver.simplex.make_dual_feasible();
        solver
    }

    /// The relaxation without any inequality.
    fn with_equalities(
        program: &'a ScaledProgram,
        warm_start: Option<Vec<Status>>,
        precision: isize,
    ) -> Self {
        let ScaledProgram { rhs, equality_count, columns, column_exponents, .. } = program;
        let (column_count, row_count) = (columns.len(), rhs.len());
        let status = warm_start.unwrap_or_else(|| {
            [vec![Status::AtZero; column_count], vec![Status::Basic; row_count]].concat()
        });
        let rhs_exponent = count_bits(&rhs[..*equality_count].iter().sum());
        let rhs = rhs.iter().zip(&program.row_exponents);
        let rhs =
            rhs.map(|(rhs, exponent)| T::from_scaled(rhs, rhs_exponent + exponent, precision));
        let mut solver = Self {
            program,
            precision,
            simplex: DualSimplex::new(status, precision),
            rhs: rhs.collect(),
            is_included: vec![false; row_count],
        };
        let (mut rng, mut equalities) = (Rng::new(0, 0, 0), vec![Vec::new(); *equality_count]);
        for (index, column) in columns.iter().enumerate() {
            for (row, entry) in program.get_equality_entries(index) {
                equalities[*row].push((index, solver.scale_entry(entry, *row, index)));
            }
            // A random cost perturbation of 2^12 to 2^13 tolerances prevents cycling.
            let factor =
                T::from_scaled(&(rng.next_below(1 << 20) + (1 << 20)).into(), 8, precision);
            let exponent = program.cost_exponent + column_exponents[index];
            solver.simplex.variables[index].cost =
                T::from_scaled(&column.cost, exponent, precision)
                    .subtract(&factor.multiply(&solver.simplex.tolerance));
        }
        for (row, terms) in equalities.into_iter().enumerate() {
            let is_gub_row = terms.iter().all(|(column, _)| program.is_unit_column(*column));
            solver.add_row(row, terms);
            let DualSimplex { variables, equations, .. } = &mut solver.simplex;
            for (variable, _) in &equations[row].terms {
                variables[*variable].gub_row = is_gub_row.then_some(row);
            }
            variables[column_count + row].is_fixed = true;
            variables[column_count + row].cost = T::from_scaled(&IBig::ONE, 0, precision);
        }
        solver
    }

    /// Pivots until the program is solved in floating point. Returns [`Outcome::Unfinished`] once
    /// `should_stop` holds, or at a pivot limit that only cycling reaches.
    pub fn solve_until(
        &mut self,
        should_stop: impl Fn(&DualSimplex<T>) -> bool,
        task: &TaskContext,
    ) -> Result<Outcome> {
        let max_pivots = 1000 + 20 * self.simplex.status.len();
        while !should_stop(&self.simplex) && self.simplex.pivot_count < max_pivots {
            let outcome = self.simplex.run_pivots(task)?;
            let violated_rows = self.find_violated_rows();
            match outcome {
                Outcome::Optimal if violated_rows.is_empty() => return Ok(outcome),
                Outcome::Infeasible { .. } => return Ok(outcome),
                _ => self.add_inequalities(violated_rows),
            }
        }
        Ok(Outcome::Unfinished)
    }

    fn scale_entry(&self, entry: &IBig, row: usize, column: usize) -> T {
        let ScaledProgram { row_exponents, column_exponents, .. } = self.program;
        T::from_scaled(entry, row_exponents[row] + column_exponents[column], self.precision)
    }

    fn add_inequalities(&mut self, mut rows: Vec<usize>) {
        let ScaledProgram { columns, row_spans, .. } = self.program;
        rows.sort_unstable();
        rows.dedup();
        for row in rows {
            let terms = row_spans[row].clone().filter_map(|column| {
                let entries = &columns[column].entries;
                let position = entries.binary_search_by_key(&row, |(row, _)| *row).ok()?;
                Some((column, self.scale_entry(&entries[position].1, row, column)))
            });
            self.add_row(row, terms.collect());
        }
    }

    /// Adds `row` to `simplex` as an equation in `terms` and the row's slack.
    fn add_row(&mut self, row: usize, mut terms: Vec<(usize, T)>) {
        let slack = self.program.columns.len() + row;
        terms.push((slack, T::from_scaled(&IBig::ONE, 0, self.precision)));
        self.simplex.add_equation(Equation { terms, rhs: self.rhs[row].clone() });
        self.is_included[row] = true;
    }

    /// For each nonzero column, the most violated omitted row in which its entry is positive. If
    /// there are none, all violated omitted rows.
    fn find_violated_rows(&self) -> Vec<usize> {
        let columns = self.program.columns;
        let support: Vec<_> = (self.simplex.solution())
            .filter(|(variable, value)| *variable < columns.len() && !value.is_zero())
            .collect();
        let omitted_entries = |column: usize| {
            columns[column].entries.iter().filter(|(row, _)| !self.is_included[*row])
        };
        let mut slacks = self.rhs.clone();
        for &(column, value) in &support {
            for (row, entry) in omitted_entries(column) {
                slacks[*row].subtract_product(&self.scale_entry(entry, *row, column), value);
            }
        }
        let min_slack = self.simplex.tolerance.negate();
        let most_violated = support.iter().filter_map(|&(column, _)| {
            omitted_entries(column)
                .filter(|(row, entry)| slacks[*row] < min_slack && *entry > IBig::ZERO)
                .map(|(row, _)| *row)
                .reduce(|a, b| if slacks[b] < slacks[a] { b } else { a })
        });
        let most_violated: Vec<_> = most_violated.collect();
        if !most_violated.is_empty() {
            return most_violated;
        }
        (0..slacks.len()).filter(|&row| !self.is_included[row] && slacks[row] < min_slack).collect()
    }
}

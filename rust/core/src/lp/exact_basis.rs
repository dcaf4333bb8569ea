//! Exact primal and dual solutions of a basis that the floating-point simplex method found.

use super::certificate::{verify_infeasibility, verify_optimality};
use super::dual_simplex::Status;
use super::scaling::ScaledProgram;
use super::{Basis, Certificate};
use crate::linalg::DixonSolver;
use crate::numeric::exact::IBig;
use crate::{Result, TaskContext};

/// A basis matrix B in integers. Basic slacks are eliminated, which leaves the square submatrix of
/// the basic columns and the binding rows.
pub(super) struct ExactBasis<'a> {
    program: &'a ScaledProgram<'a>,
    basic_columns: Vec<usize>,
    /// The rows whose slacks are nonbasic.
    binding_rows: Vec<usize>,
    solver: DixonSolver<'a>,
}

impl<'a> ExactBasis<'a> {
    /// Returns `None` if the basis is singular modulo the prime that `attempt` selects.
    pub fn new(program: &'a ScaledProgram, status: &[Status], attempt: u64) -> Option<Self> {
        let (columns, slacks) = status.split_at(program.columns.len());
        let basic_columns: Vec<_> =
            (0..columns.len()).filter(|&column| columns[column] == Status::Basic).collect();
        let binding_rows: Vec<_> =
            (0..slacks.len()).filter(|&row| slacks[row] != Status::Basic).collect();
        let mut positions = vec![None; slacks.len()];
        for (position, &row) in binding_rows.iter().enumerate() {
            positions[row] = Some(position);
        }
        let submatrix = basic_columns.iter().map(|&column| {
            let entries = program.columns[column].entries.iter();
            entries.filter_map(|(row, entry)| Some((positions[*row]?, entry))).collect()
        });
        let solver = DixonSolver::new(submatrix.collect(), attempt)?;
        Some(Self { program, basic_columns, binding_rows, solver })
    }

    /// Returns `None` if the basis is not optimal in exact arithmetic.
    pub fn build_optimality_certificate(&self, task: &TaskContext) -> Result<Option<Certificate>> {
        let ScaledProgram { rhs, equality_count, columns, cost_exponent, .. } = self.program;
        let binding_rhs: Vec<_> = self.binding_rows.iter().map(|&row| rhs[row].clone()).collect();
        let (numerators, denominator) = self.solver.solve(&binding_rhs, task)?;
        let primal_values = self.basic_columns.iter().copied().zip(numerators).collect();
        let get_cost = |variable: usize| match columns.get(variable) {
            Some(column) => column.cost.clone(),
            None => {
                IBig::from(variable < columns.len() + equality_count) << *cost_exponent as usize
            }
        };
        let compute_duals = || self.solve_duals(get_cost, task);
        let basis = Basis {
            basic_columns: self.basic_columns.clone(),
            binding_rows: self.binding_rows.clone(),
        };
        verify_optimality(
            self.program,
            primal_values,
            denominator,
            Some(basis),
            compute_duals,
            task,
        )
    }

    /// Takes as Farkas multipliers the row of B⁻¹ for the infeasible basic `variable`, negated
    /// unless its value `is_negative`. Returns `None` if they do not prove infeasibility.
    pub fn build_farkas_certificate(
        &self,
        variable: usize,
        is_negative: bool,
        task: &TaskContext,
    ) -> Result<Option<Certificate>> {
        let get_cost = |index| IBig::from(index == variable) * if is_negative { 1 } else { -1 };
        let (multipliers, _) = self.solve_duals(get_cost, task)?;
        verify_infeasibility(self.program, multipliers, task)
    }

    /// Solves Bᵀy = c_B for the duals y. Returns the numerators and their common denominator.
    fn solve_duals(
        &self,
        get_cost: impl Fn(usize) -> IBig,
        task: &TaskContext,
    ) -> Result<(Vec<IBig>, IBig)> {
        let ScaledProgram { rhs, columns, .. } = self.program;
        // A basic slack fixes its row's dual at its cost. Binding rows then get a correction.
        let mut duals: Vec<_> = (columns.len()..).take(rhs.len()).map(&get_cost).collect();
        let residual = |&column: &usize| get_cost(column) - columns[column].dot(&duals);
        let residuals: Vec<_> = self.basic_columns.iter().map(residual).collect();
        let (corrections, denominator) = self.solver.solve_transposed(&residuals, task)?;
        duals.iter_mut().for_each(|dual| *dual *= &denominator);
        self.binding_rows.iter().zip(corrections).for_each(|(&row, value)| duals[row] += value);
        Ok((duals, denominator))
    }
}

//! Selects the method for a [`LinearProgram`], and raises the precision until a basis is verified.
//!
//! 1. The dual simplex method runs in `f64`, with row generation. A known feasible basis is
//!    first reoptimized by primal pivots.
//! 2. If it is slow and many inequalities bind, Dantzig–Wolfe decomposition is tried.
//! 3. If the basis fails exact verification, the dual simplex method continues in double-double
//!    arithmetic, and then at 256, 512, … bits (precision boosting).

use dashu_float::FBig;

use super::double_double::DoubleDouble;
use super::dual_simplex::{DualSimplex, Outcome, Status};
use super::exact_basis::ExactBasis;
use super::float::Float;
use super::row_generation::RowGeneration;
use super::scaling::ScaledProgram;
use super::{Basis, Certificate, Column, LinearProgram, decomposition};
use crate::numeric::exact::IBig;
use crate::{Rational, Result, TaskContext};

/// Decomposition is considered after about this many pivots for each equality row.
const MAX_PIVOTS_PER_EQUALITY: usize = 5;
/// Reoptimizing a feasible basis may take this many times the pivots. Where it needs many, so would
/// a cold start.
const PRIMAL_BUDGET_FACTOR: usize = 40;

/// The result of the dual simplex method at one precision.
enum Attempt {
    Verified(Certificate),
    /// `warm_start` is the final basis, if that was optimal in floating point.
    Failed {
        warm_start: Option<Vec<Status>>,
    },
}

/// Solves a program whose columns have been validated.
pub(super) fn solve_program(
    program: &LinearProgram,
    basis: Option<&Basis>,
    task: &TaskContext,
) -> Result<Certificate> {
    let status = basis.map(|Basis { basic_columns, binding_rows }| {
        let column_count = program.columns.len();
        let mut status = vec![Status::AtZero; column_count];
        status.resize(column_count + program.row_count(), Status::Basic);
        basic_columns.iter().for_each(|&column| status[column] = Status::Basic);
        binding_rows.iter().for_each(|&row| status[column_count + row] = Status::AtZero);
        status
    });
    boost_precision(program, status, true, task)
}

/// Runs the steps in the module's header. The dual simplex method cannot detect unboundedness, so
/// with `may_be_unbounded` an auxiliary program tests for it when the artificial bounds stay active.
fn boost_precision(
    program: &LinearProgram,
    feasible_basis: Option<Vec<Status>>,
    mut may_be_unbounded: bool,
    task: &TaskContext,
) -> Result<Certificate> {
    let scaled = &ScaledProgram::new(program);
    let max_primal_pivots = PRIMAL_BUDGET_FACTOR * compute_pivot_budget(scaled);
    let reoptimized = feasible_basis
        .map(|status| RowGeneration::from_feasible_basis(scaled, status, max_primal_pivots, task));
    let mut simplex =
        reoptimized.transpose()?.flatten().unwrap_or_else(|| RowGeneration::new(scaled, None, 53));
    if simplex.solve_until(|state| should_decompose(scaled, state), task)? == Outcome::Unfinished
        && let Some(certificate) = decomposition::solve_program(scaled, task)?
    {
        return Ok(certificate);
    }
    let (mut result, mut attempt) = (solve_and_verify(simplex, scaled, 0, task)?, 0);
    loop {
        let warm_start = match result {
            Attempt::Verified(certificate) => return Ok(certificate),
            Attempt::Failed { warm_start } => warm_start,
        };
        attempt += 1;
        let has_active_bound =
            warm_start.as_ref().is_some_and(|status| status.contains(&Status::AtArtificialBound));
        if may_be_unbounded && attempt > 1 && has_active_bound {
            if let Some(certificate) = detect_unboundedness(program, task)? {
                return Ok(certificate);
            }
            may_be_unbounded = false;
        }
        result = if attempt == 1 {
            let simplex = RowGeneration::<DoubleDouble>::new(scaled, warm_start, 104);
            solve_and_verify(simplex, scaled, attempt, task)?
        } else {
            let simplex = RowGeneration::<FBig>::new(scaled, warm_start, 64 << attempt);
            solve_and_verify(simplex, scaled, attempt, task)?
        };
    }
}

/// The number of pivots within which the dual simplex method solves most programs.
fn compute_pivot_budget(program: &ScaledProgram) -> usize {
    MAX_PIVOTS_PER_EQUALITY * (program.equality_count + 20)
}

/// Whether `simplex` has taken many pivots, and more inequalities bind than there are equalities.
fn should_decompose(program: &ScaledProgram, simplex: &DualSimplex<f64>) -> bool {
    let equality_count = program.equality_count;
    let inequality_slacks = &simplex.status[program.columns.len() + equality_count..];
    let binding_rows = inequality_slacks.iter().filter(|status| **status != Status::Basic);
    simplex.pivot_count > compute_pivot_budget(program) && binding_rows.count() > equality_count
}

fn solve_and_verify<T: Float>(
    mut solver: RowGeneration<T>,
    program: &ScaledProgram,
    attempt: u64,
    task: &TaskContext,
) -> Result<Attempt> {
    let outcome = solver.solve_until(|_| false, task)?;
    let certificate = match (outcome, ExactBasis::new(program, &solver.simplex.status, attempt)) {
        (Outcome::Optimal, Some(basis)) => basis.build_optimality_certificate(task)?,
        (Outcome::Infeasible { variable, is_negative }, Some(basis)) => {
            basis.build_farkas_certificate(variable, is_negative, task)?
        }
        _ => None,
    };
    let warm_start = (outcome == Outcome::Optimal).then_some(solver.simplex.status);
    Ok(certificate.map_or(Attempt::Failed { warm_start }, Attempt::Verified))
}

/// Searches for an improving ray by maximizing cᵀd subject to 1ᵀd = 1, Ed = 0, Gd ≤ 0 and d ≥ 0.
/// If there is one, the program is unbounded or infeasible, and the certificate says which.
fn detect_unboundedness(
    program: &LinearProgram,
    task: &TaskContext,
) -> Result<Option<Certificate>> {
    let mut cone = program.clone();
    cone.equality_rhs.fill(IBig::ZERO);
    cone.equality_rhs.insert(0, IBig::ONE);
    cone.inequality_rhs.fill(IBig::ZERO);
    for Column { entries, .. } in &mut cone.columns {
        entries.iter_mut().for_each(|(row, _)| *row += 1);
        entries.insert(0, (0, IBig::ONE));
    }
    let best_ray = boost_precision(&cone, None, false, task)?.into_optimum();
    let Some(best_ray) = best_ray.filter(|ray| ray.value > Rational::ZERO) else { return Ok(None) };
    let mut feasibility = program.clone();
    feasibility.columns.iter_mut().for_each(|column| column.cost = IBig::ZERO);
    Ok(Some(match boost_precision(&feasibility, None, false, task)? {
        Certificate::Optimal(_) => Certificate::Unbounded { ray: best_ray.primal_values },
        infeasible => infeasible,
    }))
}

//! Certificates of optimality, infeasibility and unboundedness, and their verification in integers.

use super::Basis;
use super::scaling::ScaledProgram;
use crate::linalg::SparseVector;
use crate::numeric::exact::{IBig, ratio};
use crate::{Rational, Result, TaskContext};

/// The result of a [`LinearProgram`](super::LinearProgram), in its notation, with an exact proof.
#[derive(Clone, Debug)]
pub enum Certificate {
    /// The program has an optimal solution.
    Optimal(Optimum),
    /// No x is feasible, by Farkas's lemma.
    Infeasible {
        /// y by row, with Aᵀy ≥ 0, bᵀy < 0, and y ≥ 0 in the inequality rows.
        multipliers: Vec<IBig>,
    },
    /// The program is feasible, and its objective has no upper bound.
    Unbounded {
        /// The positive entries (column, value) of a ray d ≥ 0 with Ed = 0, Gd ≤ 0 and cᵀd > 0.
        ray: Vec<(usize, IBig)>,
    },
}

/// A feasible x and a dual feasible y with cᵀx = bᵀy. Both are optimal by weak duality.
#[derive(Clone, Debug)]
pub struct Optimum {
    /// The optimal value cᵀx.
    pub value: Rational,
    /// The positive entries of x as (column, numerator), sorted by column.
    pub primal_values: Vec<(usize, IBig)>,
    /// The positive common denominator of x.
    pub primal_denominator: IBig,
    /// The numerators of y by row. Aᵀy ≥ c, and y ≥ 0 in the inequality rows.
    pub duals: Vec<IBig>,
    /// The positive common denominator of y.
    pub dual_denominator: IBig,
    /// An optimal basis, unless the program was solved by decomposition.
    pub(crate) basis: Option<Basis>,
}

impl Certificate {
    /// The optimum, or `None` if the program is infeasible or unbounded.
    pub fn into_optimum(self) -> Option<Optimum> {
        match self {
            Self::Optimal(optimum) => Some(optimum),
            Self::Infeasible { .. } | Self::Unbounded { .. } => None,
        }
    }
}

/// Returns the certificate if x = `primal_values` / `primal_denominator` is feasible and attains
/// the bound of the duals. Neither input is trusted. `compute_duals` returns numerators and their
/// denominator, and is called only if x is feasible.
pub(super) fn verify_optimality(
    program: &ScaledProgram,
    mut primal_values: SparseVector,
    primal_denominator: IBig,
    basis: Option<Basis>,
    compute_duals: impl FnOnce() -> Result<(Vec<IBig>, IBig)>,
    task: &TaskContext,
) -> Result<Option<Certificate>> {
    let ScaledProgram { rhs, equality_count, columns, .. } = program;
    primal_values.retain(|(_, value)| !value.is_zero());
    let mut slacks: Vec<_> = rhs.iter().map(|value| value * &primal_denominator).collect();
    for (column, value) in &primal_values {
        columns[*column].entries.iter().for_each(|(row, entry)| slacks[*row] -= entry * value);
    }
    let mut variables = primal_values.iter().map(|(_, value)| value).chain(&slacks);
    let is_feasible = slacks[..*equality_count].iter().all(IBig::is_zero)
        && variables.all(|value| *value >= IBig::ZERO);
    if !is_feasible {
        return Ok(None);
    }
    let objective: IBig =
        primal_values.iter().map(|(column, value)| &columns[*column].cost * value).sum();
    let (duals, dual_denominator) = compute_duals()?;
    let tight_bound = compute_dual_bound(program, &duals, &dual_denominator, task)?
        .filter(|bound| bound * &primal_denominator == objective * &dual_denominator);
    Ok(tight_bound.map(|bound| {
        let value = ratio(bound, dual_denominator.clone());
        let optimum =
            Optimum { value, primal_values, primal_denominator, duals, dual_denominator, basis };
        Certificate::Optimal(optimum)
    }))
}

/// Returns the certificate if `multipliers` satisfy the conditions of Farkas's lemma.
pub(super) fn verify_infeasibility(
    program: &ScaledProgram,
    multipliers: Vec<IBig>,
    task: &TaskContext,
) -> Result<Option<Certificate>> {
    let bound = compute_dual_bound(program, &multipliers, &IBig::ZERO, task)?;
    let is_infeasible = bound.is_some_and(|bound| bound < IBig::ZERO);
    Ok(is_infeasible.then_some(Certificate::Infeasible { multipliers }))
}

/// The numerator of bᵀy for y = `duals` / `denominator`, or `None` if y is not dual feasible.
fn compute_dual_bound(
    program: &ScaledProgram,
    duals: &[IBig],
    denominator: &IBig,
    task: &TaskContext,
) -> Result<Option<IBig>> {
    if duals[program.equality_count..].iter().any(|dual| *dual < IBig::ZERO) {
        return Ok(None);
    }
    for column in program.columns {
        task.check_cancelled()?;
        if column.has_positive_reduced_cost(duals, denominator) {
            return Ok(None);
        }
    }
    Ok(Some(program.rhs.iter().zip(duals).map(|(rhs, dual)| rhs * dual).sum()))
}

//! Optimal schemes for objectives that change between solves, in games of any shape.
//!
//! A *cell* is a set of beliefs at which the types' actions are constant. In a table that lists
//! every candidate posterior, each posterior is a cell. Otherwise the cells are action profiles.

mod column_generation;
mod exact_beliefs;

use self::column_generation::ProfileSolver;
pub use self::column_generation::StoredColumns;
use super::PosteriorTable;
use super::oracle::{SchemeOracle, evaluate_signals};
use crate::numeric::exact::IBig;
use crate::{Result, TaskContext, ensure};

/// A linear function of the scheme, in the table's rescaled payoffs.
#[derive(Clone, Copy)]
pub enum Objective<'a> {
    /// The payoff against these weights on the types.
    TypeWeights(&'a [f64]),
    /// The payoff plus `offset` of each action, times `weights[cell][action]`.
    ActionWeights { weights: &'a [f64], offset: f64 },
}

/// How far column generation runs. The solver over a list of posteriors is always optimal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// A bounded number of pricing problems. Repeated solves converge to the optimum.
    Bounded,
    Optimal,
}

/// A solver for one table, warm-started from its previous solve.
#[derive(Clone, Debug)]
pub enum SchemeSolver {
    Posteriors(Box<SchemeOracle>),
    Profiles(ProfileSolver),
}

impl SchemeSolver {
    pub fn new(table: &PosteriorTable) -> Self {
        match table.is_complete() {
            true => Self::Posteriors(Box::new(SchemeOracle::new(table))),
            false => Self::Profiles(ProfileSolver::new(table)),
        }
    }

    /// Maximizes `objective` and returns its value.
    pub fn maximize(
        &mut self,
        objective: Objective,
        effort: Effort,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<f64> {
        match (self, objective) {
            (Self::Profiles(solver), _) => solver.maximize(objective, effort, table, task),
            (Self::Posteriors(oracle), Objective::TypeWeights(weights)) => {
                oracle.solve_for_weights(weights, task)
            }
            (Self::Posteriors(oracle), Objective::ActionWeights { weights, offset }) => {
                let rows = table.posteriors().zip(weights.chunks_exact(table.action_count()));
                for (coefficient, (posterior, row)) in oracle.objective.iter_mut().zip(rows) {
                    let terms = row.iter().enumerate().map(|(action, weight)| {
                        weight * (table.compute_action_payoff(posterior, action) + offset)
                    });
                    *coefficient = if table.reach(posterior) > 0.0 { terms.sum() } else { 0.0 };
                }
                oracle.maximize_objective(task)?;
                Ok(evaluate_signals(oracle.signals(), &oracle.objective))
            }
        }
    }

    /// The key and the probability of each signal of the latest solution. A key identifies one
    /// belief for as long as the solver exists, and the key of the point mass on state s is s.
    pub fn list_signals(&self) -> Vec<(u64, f64)> {
        match self {
            Self::Posteriors(oracle) => oracle
                .signals()
                .map(|signal| (signal.posterior.into(), signal.probability))
                .collect(),
            Self::Profiles(solver) => solver.list_signals(),
        }
    }

    /// The coprime integers proportional to the belief of a `key` from [`Self::list_signals`].
    pub fn compute_mass(
        &self,
        key: u64,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<Vec<IBig>> {
        match self {
            Self::Posteriors(_) => Ok(table.compute_mass(key as u32)),
            Self::Profiles(solver) => solver.compute_mass(key, table, task),
        }
    }

    /// The rescaled payoff of the latest solution against one type.
    pub fn compute_type_payoff(&self, type_index: usize, table: &PosteriorTable) -> f64 {
        match self {
            Self::Posteriors(oracle) => (oracle.signals())
                .map(|signal| signal.probability * table.payoffs(signal.posterior)[type_index])
                .sum(),
            Self::Profiles(solver) => solver.compute_type_payoff(type_index, table),
        }
    }

    /// Everything on which later solves with [`Effort::Bounded`] depend.
    pub fn save_columns(&self) -> StoredColumns {
        match self {
            Self::Posteriors(oracle) => StoredColumns {
                basis: oracle.basis().into_iter().map(|column| column as usize).collect(),
                ..StoredColumns::default()
            },
            Self::Profiles(solver) => solver.save_columns(),
        }
    }

    /// Restores the output of [`Self::save_columns`] into a new solver.
    pub fn load_columns(&mut self, stored: StoredColumns, table: &PosteriorTable) -> Result<()> {
        match self {
            Self::Posteriors(oracle) => {
                let (basis, count) = (stored.basis, table.posterior_count());
                ensure!(
                    basis.iter().all(|&column| column < count),
                    "basis is {basis:?}; expected indices below {count}"
                );
                oracle.set_basis(basis.into_iter().map(|column| column as u32).collect());
                Ok(())
            }
            Self::Profiles(solver) => solver.load_columns(stored, table),
        }
    }
}

/// Integers proportional to a belief in `cell` that some scheme induces, and at which exact
/// receivers take the cell's actions. `None` if there is no such belief.
pub fn find_cell_mass(
    cell: usize,
    table: &PosteriorTable,
    task: &TaskContext,
) -> Result<Option<Vec<IBig>>> {
    if table.is_complete() {
        return Ok((table.reach(cell as u32) > 0.0).then(|| table.compute_mass(cell as u32)));
    }
    let support: Vec<_> = table.prior_support().collect();
    exact_beliefs::find_inducing_mass(&table.game, table.cell_actions(cell), &support, task)
}

//! Dantzig–Wolfe column generation over action profiles, in floating point.
//!
//! The master program chooses a distribution over a pool of beliefs whose mean is the prior. The
//! pricing problem of a profile maximizes the reduced cost over the beliefs at which it is obedient.

use serde::{Deserialize, Serialize};

use super::exact_beliefs::restore_vertex;
use super::{Effort, Objective};
use crate::lp::{ConeBound, PrimalSimplex};
use crate::numeric::exact::IBig;
use crate::numeric::math::{add_scaled, dot};
use crate::persuasion::online::PosteriorTable;
use crate::persuasion::online::checkpoint::{validate_number, validate_row};
use crate::{Result, TaskContext, ensure};

/// The pool keeps this many nonbasic columns for each state.
const POOL_SIZE_PER_STATE: usize = 8;
/// With [`Effort::Bounded`], the pricing problems in a round besides those of the basic profiles.
const BOUNDED_PRICING_COUNT: usize = 24;
const BOUNDED_ROUND_COUNT: usize = 2;
/// With [`Effort::Optimal`], only cycling caused by rounding reaches this number of rounds.
const MAX_ROUND_COUNT: usize = 2000;
/// A column improves the solution if its reduced cost exceeds this share of the largest cost.
const REDUCED_COST_TOLERANCE: f64 = 1e-8;
/// A smaller probability in the solution of a pricing problem is rounding error.
const MIN_PROBABILITY: f64 = 1e-11;

/// A vertex of the beliefs at which the profile `cell` is obedient.
#[derive(Clone, Debug)]
struct PooledColumn {
    key: u64,
    cell: usize,
    belief: Vec<f64>,
}

/// The serialized state of a [`SchemeSolver`](super::SchemeSolver).
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredColumns {
    pub(super) basis: Vec<usize>,
    /// The pool without the point masses.
    pub(super) pool: Vec<(usize, Vec<f64>)>,
    pub(super) next_cell: usize,
}

#[derive(Clone, Debug)]
pub struct ProfileSolver {
    /// The point masses, followed by the other columns from least to most recently used.
    pool: Vec<PooledColumn>,
    basis: Vec<usize>,
    /// The index in `pool` and the probability of each signal.
    solution: Vec<(usize, f64)>,
    /// The cell at which the cyclic search for improving columns resumes.
    next_cell: usize,
    next_key: u64,
    /// For each cell, the multipliers from its last pricing problem under [`Effort::Optimal`].
    bounds: Vec<ConeBound>,
}

impl ProfileSolver {
    pub fn new(table: &PosteriorTable) -> Self {
        let create_column = |state: u32| PooledColumn {
            key: state.into(),
            cell: (0..table.cell_count())
                .position(|cell| table.cell_actions(cell) == table.actions(state))
                .expect("the best responses to a point mass are an obedient profile"),
            belief: table.belief(state).to_vec(),
        };
        Self {
            pool: table.posteriors().map(create_column).collect(),
            basis: (0..table.state_count()).collect(),
            solution: Vec::new(),
            next_cell: 0,
            next_key: table.state_count() as u64,
            bounds: Vec::new(),
        }
    }

    pub fn maximize(
        &mut self,
        objective: Objective,
        effort: Effort,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<f64> {
        let max_round_count = match effort {
            Effort::Bounded => BOUNDED_ROUND_COUNT,
            Effort::Optimal => {
                self.bounds.resize(table.cell_count(), ConeBound::new(table.state_count()));
                MAX_ROUND_COUNT
            }
        };
        let (mut value, mut duals) = self.solve_master(objective, table, task);
        for _ in 0..max_round_count {
            let columns = self.find_improving_columns(objective, &duals, effort, table, task)?;
            if columns.is_empty() {
                break;
            }
            self.evict_columns(table.state_count());
            self.pool.extend(columns);
            (value, duals) = self.solve_master(objective, table, task);
        }
        Ok(value)
    }

    /// Optimizes over the pool. Returns the value and the dual of each state.
    fn solve_master(
        &mut self,
        objective: Objective,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> (f64, Vec<f64>) {
        let compute_cost = |column: &PooledColumn| {
            dot(&column.belief, &compute_state_costs(objective, column.cell, table))
        };
        let costs: Vec<f64> = self.pool.iter().map(compute_cost).collect();
        let beliefs: Vec<f64> =
            self.pool.iter().flat_map(|column| &column.belief).copied().collect();
        let mut simplex = PrimalSimplex::new(table.prior(), &beliefs);
        simplex.set_basis(&self.basis);
        simplex.maximize(&costs, task.vector_path.level);
        (self.basis, self.solution) = (simplex.basis().to_vec(), simplex.solution().collect());
        let terms = self.solution.iter().map(|&(index, probability)| probability * costs[index]);
        (terms.sum(), simplex.compute_duals(&costs))
    }

    /// Prices the basic profiles, and then the others in cyclic order. With [`Effort::Optimal`] the
    /// result is empty only if no profile has an improving column.
    fn find_improving_columns(
        &mut self,
        objective: Objective,
        duals: &[f64],
        effort: Effort,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<Vec<PooledColumn>> {
        let (cell_count, state_count) = (table.cell_count(), table.state_count());
        let mut basic_cells: Vec<_> =
            self.basis.iter().map(|&index| self.pool[index].cell).collect();
        basic_cells.sort_unstable();
        basic_cells.dedup();
        let cyclic_cells = (self.next_cell..cell_count).chain(0..self.next_cell);
        let (mut columns, mut pricing_count) = (Vec::new(), 0);
        for (position, cell) in basic_cells.iter().copied().chain(cyclic_cells).enumerate() {
            task.check_cancelled()?;
            if position >= basic_cells.len() {
                self.next_cell = cell;
                if match effort {
                    Effort::Bounded => pricing_count >= basic_cells.len() + BOUNDED_PRICING_COUNT,
                    Effort::Optimal => columns.len() >= basic_cells.len() + state_count,
                } {
                    break;
                } else if basic_cells.contains(&cell) {
                    continue;
                }
            }
            let mut costs = compute_state_costs(objective, cell, table);
            let scale = (costs.iter().chain(duals))
                .fold(f64::MIN_POSITIVE, |max, cost| max.max(cost.abs()));
            costs.iter_mut().zip(duals).for_each(|(cost, dual)| *cost = (*cost - dual) / scale);
            let mut cold_bound = ConeBound::new(state_count);
            let bound =
                if effort == Effort::Optimal { &mut self.bounds[cell] } else { &mut cold_bound };
            if bound.evaluate(&costs) <= REDUCED_COST_TOLERANCE {
                continue;
            }
            pricing_count += 1;
            let matrix = build_obedience_matrix(cell, table);
            let mut belief = bound.tighten(&matrix, &costs, task.vector_path.level);
            belief
                .iter_mut()
                .filter(|entry| **entry < MIN_PROBABILITY)
                .for_each(|entry| *entry = 0.0);
            // The sum is 0 if the profile is obedient at no belief.
            let sum: f64 = belief.iter().sum();
            if sum > 0.5 && dot(&belief, &costs) > REDUCED_COST_TOLERANCE {
                belief.iter_mut().for_each(|entry| *entry /= sum);
                columns.push(PooledColumn { key: self.next_key, cell, belief });
                self.next_key += 1;
            }
        }
        Ok(columns)
    }

    /// Moves the basic columns to the end of the pool, and drops the least recently used others.
    fn evict_columns(&mut self, state_count: usize) {
        let (basic, nonbasic): (Vec<usize>, Vec<usize>) =
            (state_count..self.pool.len()).partition(|index| self.basis.contains(index));
        let evicted_count = nonbasic.len().saturating_sub(POOL_SIZE_PER_STATE * state_count);
        let first_basic = state_count + nonbasic.len() - evicted_count;
        for index in &mut self.basis {
            *index = basic.binary_search(index).map_or(*index, |offset| first_basic + offset);
        }
        let order = (0..state_count).chain(nonbasic.into_iter().skip(evicted_count)).chain(basic);
        let mut slots: Vec<_> = self.pool.drain(..).map(Some).collect();
        self.pool.extend(order.filter_map(|index| slots[index].take()));
    }

    pub fn list_signals(&self) -> Vec<(u64, f64)> {
        self.solution
            .iter()
            .map(|&(index, probability)| (self.pool[index].key, probability))
            .collect()
    }

    pub fn compute_mass(
        &self,
        key: u64,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<Vec<IBig>> {
        let column = self.pool.iter().find(|column| column.key == key);
        let PooledColumn { cell, belief, .. } = column.expect("key is in the latest solution");
        let matrix = build_obedience_matrix(*cell, table);
        let gains: Vec<f64> = matrix.chunks(belief.len()).map(|row| dot(row, belief)).collect();
        restore_vertex(&table.game, table.cell_actions(*cell), belief, &gains, task)
    }

    pub fn compute_type_payoff(&self, type_index: usize, table: &PosteriorTable) -> f64 {
        let terms = self.solution.iter().map(|&(index, probability)| {
            let PooledColumn { cell, belief, .. } = &self.pool[index];
            probability
                * dot(belief, table.action_payoffs(table.cell_actions(*cell)[type_index] as usize))
        });
        terms.sum()
    }

    pub fn save_columns(&self) -> StoredColumns {
        let columns = self.pool[self.basis.len()..].iter();
        StoredColumns {
            basis: self.basis.clone(),
            pool: columns.map(|column| (column.cell, column.belief.clone())).collect(),
            next_cell: self.next_cell,
        }
    }

    pub fn load_columns(&mut self, stored: StoredColumns, table: &PosteriorTable) -> Result<()> {
        let (StoredColumns { basis, pool, next_cell }, cell_count) = (stored, table.cell_count());
        ensure!(
            next_cell < cell_count,
            "next_cell is {next_cell}; expected an index below {cell_count}"
        );
        for (cell, belief) in pool {
            ensure!(
                cell < cell_count,
                "pool has cell {cell}; expected an index below {cell_count}"
            );
            validate_row("a belief in pool", &belief, table.state_count(), 0.0..=1.0)?;
            validate_number(
                "the sum of a belief in pool",
                belief.iter().sum(),
                0.999_999..=1.000_001,
            )?;
            self.pool.push(PooledColumn { key: self.next_key, cell, belief });
            self.next_key += 1;
        }
        let (state_count, column_count) = (table.state_count(), self.pool.len());
        ensure!(
            basis.len() == state_count && basis.iter().all(|&index| index < column_count),
            "basis is {basis:?}; expected {state_count} indices below {column_count}"
        );
        (self.basis, self.next_cell) = (basis, next_cell);
        Ok(())
    }
}

/// The value of `objective` for a unit of probability in each state, under the profile `cell`.
fn compute_state_costs(objective: Objective, cell: usize, table: &PosteriorTable) -> Vec<f64> {
    let mut costs = vec![0.0; table.state_count()];
    match objective {
        Objective::TypeWeights(weights) => {
            for (&action, &weight) in table.cell_actions(cell).iter().zip(weights) {
                add_scaled(&mut costs, weight, table.action_payoffs(action as usize));
            }
        }
        Objective::ActionWeights { weights, offset } => {
            let row = &weights[cell * table.action_count()..][..table.action_count()];
            costs.fill(offset * row.iter().sum::<f64>());
            for (action, &weight) in row.iter().enumerate() {
                add_scaled(&mut costs, weight, table.action_payoffs(action));
            }
        }
    }
    costs
}

/// A row for each type and deviation from the profile `cell`, with the scaled gain in each state.
fn build_obedience_matrix(cell: usize, table: &PosteriorTable) -> Vec<f64> {
    let mut matrix = Vec::new();
    for (receiver, &action) in table.game.receivers.iter().zip(table.cell_actions(cell)) {
        for deviation in (0..table.action_count()).filter(|&other| other != action as usize) {
            let pairs = receiver.scaled(deviation).iter().zip(receiver.scaled(action as usize));
            matrix.extend(pairs.map(|(deviating, obeying)| deviating - obeying));
        }
    }
    matrix
}

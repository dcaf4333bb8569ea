//! Dantzig–Wolfe decomposition of a block-angular program.
//!
//! It applies if G is block diagonal, g = 0, e ≥ 0, and each column of E is a unit vector. The
//! equalities then link the blocks, and each block's feasible set is a cone. The master problem
//! combines rays of those cones to meet the equalities. At its duals, each block's pricing problem
//! proposes the ray of greatest reduced cost. All these problems stay small, so the method beats
//! the dual simplex method when many inequalities bind.

mod block;
mod certification;
mod refinement;
#[cfg(test)]
mod tests;

use super::float::Float;
use super::scaling::{ScaledProgram, count_bits};
use super::{Certificate, Column, PrimalSimplex};
use crate::numeric::exact::{IBig, normalise_to_floats};
use crate::{Result, TaskContext};
use block::{Block, find_blocks};

/// The approximate limit on master iterations, for each equality row.
const MAX_ITERATIONS_PER_EQUALITY: usize = 8;
/// A proposal enters the master problem only if its reduced cost exceeds this.
const OPTIMALITY_TOLERANCE: f64 = 1e-10;
/// A proposal omits the basic columns whose values are below this.
const ZERO_TOLERANCE: f64 = 1e-13;
/// The weight of the previous duals in their exponential moving average.
const SMOOTHING_FACTOR: f64 = 0.6;
/// After a refinement, the master problem keeps this many recent proposals for each block.
const PROPOSALS_PER_BLOCK: usize = 10;
const MAX_REFINEMENTS: usize = 2;

/// A column of the master problem: a ray of one block's cone, scaled to sum to one.
struct Proposal {
    /// The ray as (column of the program, value).
    values: Vec<(usize, f64)>,
    /// The block and the basis of its pricing problem, or `None` for an initial single column.
    origin: Option<(usize, Vec<usize>)>,
}

impl Proposal {
    fn dot(&self, costs: &[f64]) -> f64 {
        self.values.iter().map(|&(column, value)| value * costs[column]).sum()
    }
}

struct Decomposition<'a> {
    program: &'a ScaledProgram<'a>,
    /// By column, the equality row in which it has its one.
    linking_rows: Vec<usize>,
    blocks: Vec<Block>,
    pricing_problems: Vec<PrimalSimplex>,
    /// The columns of the master problem. The first `equality_count` form the identity.
    proposals: Vec<Proposal>,
    /// The master problem's basis, as indices into `proposals`.
    basis: Vec<usize>,
    /// The refined costs, with `costs` + Aᵀ × `dual_offsets` ≥ 2^`cost_shift` × c.
    costs: Vec<IBig>,
    dual_offsets: Vec<IBig>,
    cost_shift: usize,
}

/// Returns `None` if the method does not apply, does not converge, or fails exact verification.
pub(super) fn solve_program(
    program: &ScaledProgram,
    task: &TaskContext,
) -> Result<Option<Certificate>> {
    let Some(mut decomposition) = Decomposition::new(program) else { return Ok(None) };
    for refinement_count in 0..=MAX_REFINEMENTS {
        let Some(duals) = decomposition.generate_proposals(task)? else { break };
        // Verification is slow, and before any refinement it fails on costs that nearly tie.
        if refinement_count > 0
            && let Some(certificate) = decomposition.build_certificate(task)?
        {
            return Ok(Some(certificate));
        }
        decomposition.refine_costs(&duals);
    }
    Ok(None)
}

impl<'a> Decomposition<'a> {
    /// Starts from the best column of each equality row that satisfies the inequalities alone.
    /// Returns `None` if a row has no such column, or if [`find_blocks`] does.
    fn new(program: &'a ScaledProgram) -> Option<Self> {
        let blocks = find_blocks(program, PROPOSALS_PER_BLOCK)?;
        let mut initial_columns = vec![None; program.equality_count];
        for (index, Column { cost, entries }) in program.columns.iter().enumerate() {
            if entries[1..].iter().all(|(_, entry)| *entry < IBig::ZERO) {
                let best = &mut initial_columns[entries[0].0];
                *best = (*best).max(Some((cost, index)));
            }
        }
        let proposals = initial_columns.into_iter().map(|best| {
            best.map(|(_, column)| Proposal { values: vec![(column, 1.0)], origin: None })
        });
        Some(Self {
            program,
            proposals: proposals.collect::<Option<_>>()?,
            pricing_problems: blocks
                .iter()
                .map(|block| block.build_pricing_problem(program))
                .collect(),
            blocks,
            linking_rows: program.columns.iter().map(|column| column.entries[0].0).collect(),
            basis: Vec::from_iter(0..program.equality_count),
            costs: program.columns.iter().map(|column| column.cost.clone()).collect(),
            dual_offsets: vec![IBig::ZERO; program.rhs.len()],
            cost_shift: 0,
        })
    }

    /// The power of two that divides `costs` in floating point.
    fn compute_cost_exponent(&self) -> isize {
        self.costs.iter().map(count_bits).max().unwrap_or(0)
    }

    /// Alternates the master and the pricing problems until no proposal improves. Returns the
    /// floating-point dual of each row, or `None` at the iteration limit.
    fn generate_proposals(&mut self, task: &TaskContext) -> Result<Option<Vec<f64>>> {
        let exponent = self.compute_cost_exponent();
        let costs: Vec<_> =
            self.costs.iter().map(|cost| f64::from_scaled(cost, exponent, 0)).collect();
        let mut smoothed_duals = None;
        for _ in 0..MAX_ITERATIONS_PER_EQUALITY * (self.program.equality_count + 10) {
            let mut duals = self.solve_master(&costs, task);
            // The duals oscillate between iterations, so their moving average is priced first.
            let smoothed_duals = smoothed_duals.get_or_insert_with(|| duals.clone());
            for (average, dual) in smoothed_duals.iter_mut().zip(&duals) {
                *average = dual + SMOOTHING_FACTOR * (*average - dual);
            }
            let reduced_costs = self.compute_reduced_costs(&costs, &duals);
            let smoothed_costs = self.compute_reduced_costs(&costs, smoothed_duals);
            let mut proposals = self.solve_pricing_problems(&smoothed_costs, task)?;
            if proposals.iter().all(|ray| ray.dot(&reduced_costs) <= OPTIMALITY_TOLERANCE) {
                proposals = self.solve_pricing_problems(&reduced_costs, task)?;
            }
            if proposals.is_empty() {
                duals.resize(self.program.rhs.len(), 0.0);
                for (block, simplex) in self.blocks.iter().zip(&mut self.pricing_problems) {
                    let local_duals = simplex.compute_duals(&block.to_local_costs(&reduced_costs));
                    duals[block.rows.clone()].copy_from_slice(&local_duals[1..]);
                }
                return Ok(Some(duals));
            }
            self.prune_proposals();
            self.proposals.extend(proposals);
        }
        Ok(None)
    }

    /// Keeps only the initial, the basic and the most recent proposals.
    fn prune_proposals(&mut self) {
        let per_block = if self.cost_shift > 0 { PROPOSALS_PER_BLOCK } else { 1 };
        let first_recent = self.proposals.len().saturating_sub(self.blocks.len() * per_block);
        let (initial_count, basis) = (self.program.equality_count, self.basis.clone());
        let is_retained = |index: &usize| {
            *index < initial_count || *index >= first_recent || basis.contains(index)
        };
        let retained: Vec<_> = (0..self.proposals.len()).filter(is_retained).collect();
        for index in &mut self.basis {
            *index = retained.partition_point(|other| other < index);
        }
        let mut indices = 0..;
        self.proposals.retain(|_| indices.next().is_some_and(|index| is_retained(&index)));
    }

    /// c − Eᵀy for the master problem's `duals` y.
    fn compute_reduced_costs(&self, costs: &[f64], duals: &[f64]) -> Vec<f64> {
        costs.iter().zip(&self.linking_rows).map(|(cost, &row)| cost - duals[row]).collect()
    }

    /// Solves the master problem from its previous basis, and returns the equalities' duals.
    fn solve_master(&mut self, costs: &[f64], task: &TaskContext) -> Vec<f64> {
        let row_count = self.program.equality_count;
        let mut matrix = vec![0.0; self.proposals.len() * row_count];
        let mut master_costs = vec![0.0; self.proposals.len()];
        for (index, proposal) in self.proposals.iter().enumerate() {
            for &(column, value) in &proposal.values {
                matrix[index * row_count + self.linking_rows[column]] += value;
                master_costs[index] += value * costs[column];
            }
        }
        let mut master =
            PrimalSimplex::new(&normalise_to_floats(&self.program.rhs[..row_count]), &matrix);
        master.set_basis(&self.basis);
        master.maximize(&master_costs, task.vector_path.level);
        self.basis = master.basis().to_vec();
        master.compute_duals(&master_costs)
    }

    /// The best ray of each block under `reduced_costs`, if it improves the master problem.
    fn solve_pricing_problems(
        &mut self,
        reduced_costs: &[f64],
        task: &TaskContext,
    ) -> Result<Vec<Proposal>> {
        let mut proposals = Vec::new();
        let problems = self.blocks.iter().zip(&mut self.pricing_problems);
        for (index, (block, simplex)) in problems.enumerate() {
            task.check_cancelled()?;
            simplex.maximize(&block.to_local_costs(reduced_costs), task.vector_path.level);
            let values = (simplex.basic_solution())
                .filter(|(_, value)| *value > ZERO_TOLERANCE)
                .filter_map(|(variable, value)| Some((block.to_global_column(variable)?, value)));
            let origin = Some((index, simplex.basis().to_vec()));
            proposals.push(Proposal { values: values.collect(), origin });
        }
        proposals.retain(|proposal| proposal.dot(reduced_costs) > OPTIMALITY_TOLERANCE);
        Ok(proposals)
    }
}

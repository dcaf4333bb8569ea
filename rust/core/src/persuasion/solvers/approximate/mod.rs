//! The direct formulation for approximate receivers, by column generation over response regions.
//!
//! A *region* specifies, for each type, its best action and which others are *far*, meaning that
//! they lose at least the margin. The rest are *near*. A signal in a region has a mass variable for
//! each state, and a *guarantee* variable for each type, which is at most the sender's payoff from
//! each near action. The master program starts with the regions of the degenerate beliefs. The
//! pricing problem is solved by best-first branch and bound, which classifies one action at a time.
//! A node is solved exactly only if floating point can neither prune it nor branch on it.

mod screening;

use std::collections::BinaryHeap;
use std::ops::Range;

use rayon::prelude::*;

use super::model::{Model, Variables, extract_masses};
use super::problem::Formulation;
use super::solution::Solution;
use crate::linalg::SparseVector;
use crate::lp::{Column, ConeBound, LinearProgram, Optimum};
use crate::numeric::exact::{IBig, divide_to_float};
use crate::persuasion::response::{find_approximate_responses, find_best_responses, scale_margin};
use crate::persuasion::{Game, Response};
use crate::{Error, Rational, Result, TaskContext};
use screening::Screening;

/// The default limit on the leaves of the branch-and-bound tree.
const MAX_REGIONS: usize = 200_000;
/// The nodes evaluated in parallel. It is fixed, so results do not depend on the thread count.
const BATCH_SIZE: usize = 8;

/// The classification of actions by type. `None` leaves a type unconstrained.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Region(Vec<Option<TypeRegion>>);

/// One type's actions. During the search, an action may be in neither list.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct TypeRegion {
    best: usize,
    /// Includes `best`.
    near: Vec<usize>,
    far: Vec<usize>,
}

/// A constraint on one type, as an expression in the masses and guarantees that is at most zero.
enum Constraint {
    /// The type's payoff from `action` minus that from `reference`, plus `margin_sign` × margin.
    Gain { action: usize, reference: usize, margin_sign: i8 },
    /// The guarantee, minus the sender's payoff from the best of `actions` in each state.
    Guarantee { actions: Range<usize> },
}

/// A leaf of the branch-and-bound tree. The leaves together cover all beliefs.
struct Leaf {
    region: Region,
    bound: ConeBound,
    /// `None` until `bound` has been tightened for the current duals.
    screening: Option<Screening>,
}

struct RegionSearch<'a> {
    game: &'a Game,
    response: &'a Response,
    margin: &'a Rational,
    /// By type, `margin` in the units of its scaled payoffs.
    scaled_margins: Vec<f64>,
}

/// A signal's reduced cost is `type_weights` · guarantees − `state_duals` · mass.
struct PricingObjective<'a> {
    type_weights: Vec<IBig>,
    state_duals: &'a [IBig],
    /// The normalized costs of the masses, and then of the guarantees in scaled payoffs.
    float_costs: Vec<f64>,
}

/// The result of evaluating one node of the branch-and-bound tree.
enum NodeOutcome {
    Infeasible,
    /// The bound has been tightened, and the node is to be queued again.
    Screened,
    /// No signal in the region has a positive reduced cost.
    Pruned,
    /// A fully classified region with a signal of positive reduced cost.
    Improving(Region),
    /// The bound is inconclusive, and these children cover the region.
    Branched(Vec<Region>),
}

/// The optimal scheme for a model whose response is [`Response::Approximate`].
pub(super) fn solve_model(model: &Model, task: &TaskContext) -> Result<Solution> {
    let (game, response) = (model.game, &model.problem.response);
    let Response::Approximate { margin } = response else {
        unreachable!("only approximate responses have regions")
    };
    let (search, state_count) = (RegionSearch::new(game, response, margin), game.state_count());
    let classify_state = |state| {
        task.check_cancelled()?;
        Ok(RegionSearch::new(&game.condition_on_state(state)?, response, margin)
            .classify_belief(&[IBig::ONE]))
    };
    let mut master_regions: Vec<_> = (0..state_count).map(classify_state).collect::<Result<_>>()?;
    let root = Region(vec![None; game.type_count()]);
    let mut leaves =
        vec![Leaf { region: root, bound: ConeBound::new(state_count), screening: None }];
    let mut previous_value = None;
    loop {
        master_regions.sort();
        master_regions.dedup();
        let optimum = search.solve_master(model, &master_regions, task)?;
        let masses = extract_masses(&optimum, state_count + game.type_count(), state_count);
        let pricing = PricingObjective::new(model, &optimum);
        let limit = model.problem.limit.unwrap_or(MAX_REGIONS);
        let improving_regions =
            search.find_improving_regions(&mut leaves, &pricing, limit, task)?;
        if improving_regions.is_empty() {
            let signals = masses
                .into_iter()
                .map(|(_, mass)| (mass.clone(), response.select_actions(game, &mass)));
            return Ok(model.build_solution(&optimum, signals, Formulation::Direct));
        }
        // Unused regions are dropped only after a strict improvement, which rules out cycling.
        if previous_value.replace(optimum.value.clone()).is_some_and(|value| value < optimum.value)
        {
            master_regions =
                masses.iter().map(|(index, _)| master_regions[*index].clone()).collect();
        }
        master_regions.extend(improving_regions);
    }
}

impl<'a> PricingObjective<'a> {
    fn new(model: &Model, optimum: &'a Optimum) -> Self {
        let game = model.game;
        let mut type_weights = vec![IBig::ZERO; game.type_count()];
        for (payoff, multiplier) in model.build_lagrangian(optimum) {
            for term in &payoff.terms {
                type_weights[term.type_index] += &multiplier * &term.weight;
            }
        }
        let scale = &optimum.dual_denominator * &model.objective.magnitude_bound;
        let mut float_costs = model.compute_state_costs(optimum);
        float_costs.extend(
            type_weights
                .iter()
                .map(|weight| divide_to_float(&(weight << game.sender.bits), &scale)),
        );
        Self { type_weights, state_duals: &optimum.duals[..game.state_count()], float_costs }
    }
}

impl<'a> RegionSearch<'a> {
    fn new(game: &'a Game, response: &'a Response, margin: &'a Rational) -> Self {
        let scaled_margins = game.receivers.iter().map(|receiver| scale_margin(receiver, margin));
        Self { game, response, margin, scaled_margins: scaled_margins.collect() }
    }

    /// Refines `leaves` in order of decreasing bound, until it has found about one improving region
    /// for each state. Returns none only if there is none.
    fn find_improving_regions(
        &self,
        leaves: &mut Vec<Leaf>,
        pricing: &PricingObjective,
        limit: usize,
        task: &TaskContext,
    ) -> Result<Vec<Region>> {
        let costs = &pricing.float_costs;
        let mut unqueued = std::mem::take(leaves);
        unqueued.iter_mut().for_each(|leaf| leaf.screening = None);
        // The queue holds (bits of a nonnegative bound, index into `slots`).
        let (mut queue, mut slots) = (BinaryHeap::new(), Vec::new());
        let mut improving_regions = Vec::new();
        loop {
            for leaf in unqueued.drain(..) {
                let bound = leaf.bound.evaluate(costs);
                if bound < 0.0 {
                    leaves.push(leaf);
                } else {
                    queue.push((bound.to_bits(), slots.len()));
                    slots.push(Some(leaf));
                }
            }
            if queue.len() + leaves.len() > limit {
                return Err(Error::Limit(format!(
                    "the approximate receivers have more than {limit} regions to compare, which is \
                     the limit; raise `limit`, or use fewer types or actions"
                )));
            }
            if queue.is_empty() || improving_regions.len() >= self.game.state_count() {
                leaves.extend(slots.into_iter().flatten());
                return Ok(improving_regions);
            }
            let batch = std::iter::from_fn(|| slots[queue.pop()?.1].take()).take(BATCH_SIZE);
            let mut batch: Vec<_> = batch.collect();
            let outcomes = batch.par_iter_mut().map(|leaf| self.evaluate_node(leaf, pricing, task));
            let outcomes: Vec<_> = outcomes.collect::<Result<_>>()?;
            task.report_items(batch.len() as u64)?;
            for (leaf, outcome) in batch.into_iter().zip(outcomes) {
                match outcome {
                    NodeOutcome::Infeasible => {}
                    NodeOutcome::Screened => unqueued.push(leaf),
                    NodeOutcome::Pruned => leaves.push(leaf),
                    NodeOutcome::Branched(children) => {
                        unqueued.extend(children.into_iter().map(|region| Leaf {
                            region,
                            bound: leaf.bound.to_subcone(),
                            screening: None,
                        }));
                    }
                    NodeOutcome::Improving(region) => {
                        leaves.push(leaf);
                        improving_regions.push(region);
                    }
                }
            }
        }
    }

    /// Screens `leaf` at its first visit, and branches on it or solves it exactly at its second.
    fn evaluate_node(
        &self,
        leaf: &mut Leaf,
        pricing: &PricingObjective,
        task: &TaskContext,
    ) -> Result<NodeOutcome> {
        let Leaf { region, bound, screening } = leaf;
        match *screening {
            None => {
                let (costs, level) = (&pricing.float_costs, task.vector_path.level);
                *screening = Some(self.screen_node(region, bound, costs, level));
                Ok(if bound.is_infeasible() {
                    NodeOutcome::Infeasible
                } else {
                    NodeOutcome::Screened
                })
            }
            Some(Screening::Branch { type_index, action }) => Ok(NodeOutcome::Branched(
                region.split_type(type_index, action, self.game.action_count()),
            )),
            Some(Screening::Candidate) => self.solve_node(region, pricing, task),
        }
    }

    /// The fully classified region that contains the belief `mass`.
    fn classify_belief(&self, mass: &[IBig]) -> Region {
        let classify_actions = |receiver| {
            let near = find_approximate_responses(receiver, self.margin, mass);
            let far =
                (0..self.game.action_count()).filter(|action| !near.contains(action)).collect();
            Some(TypeRegion { best: find_best_responses(receiver, mass)[0], near, far })
        };
        Region(self.game.receivers.iter().map(classify_actions).collect())
    }

    /// The rows of [`Region::list_constraints`], over the masses and then the guarantees.
    fn build_constraints(&self, region: &Region, is_disjoint: bool) -> Vec<SparseVector> {
        let (game, state_count) = (self.game, self.game.state_count());
        let build_row = |(type_index, constraint): (usize, Constraint)| match constraint {
            Constraint::Gain { action, reference, margin_sign } => {
                let receiver = &game.receivers[type_index];
                let offset = self.margin * IBig::from(margin_sign) / receiver.reduced_unit();
                let (offset, denominator) = offset.into_parts();
                let pairs = receiver.reduced(action).iter().zip(receiver.reduced(reference));
                pairs.map(|(a, b)| (a - b) * &denominator + &offset).enumerate().collect()
            }
            Constraint::Guarantee { actions } => {
                let max_payoff = |state: usize| {
                    actions.clone().map(|action| &game.sender.reduced(action)[state]).max()
                };
                let masses = (0..state_count).filter_map(max_payoff).map(|payoff| -payoff);
                masses.enumerate().chain([(state_count + type_index, IBig::ONE)]).collect()
            }
        };
        region
            .list_constraints(game.action_count(), is_disjoint)
            .into_iter()
            .map(build_row)
            .collect()
    }

    /// Transposes the `constraints` of one region, numbered from `first_row`, into the entries of
    /// its variables. The mass of each state also gets a one in the row `get_mass_row(state)`.
    fn build_entries(
        &self,
        constraints: Vec<SparseVector>,
        first_row: usize,
        get_mass_row: impl Fn(usize) -> usize,
    ) -> Vec<SparseVector> {
        let mut columns: Vec<_> = (0..self.game.state_count())
            .map(|state| vec![(get_mass_row(state), IBig::ONE)])
            .collect();
        columns.resize(self.game.state_count() + self.game.type_count(), Vec::new());
        for (row, constraint) in (first_row..).zip(constraints) {
            let terms = constraint.into_iter().filter(|(_, entry)| !entry.is_zero());
            terms.for_each(|(variable, entry)| columns[variable].push((row, entry)));
        }
        columns
    }

    /// Solves the master program, which has one signal in each of `regions`.
    fn solve_master(
        &self,
        model: &Model,
        regions: &[Region],
        task: &TaskContext,
    ) -> Result<Optimum> {
        let (state_count, stride) =
            (self.game.state_count(), self.game.state_count() + self.game.type_count());
        let (mut entries, mut row_count) = (Vec::new(), 0);
        for constraints in regions.iter().map(|region| self.build_constraints(region, false)) {
            let first_row = state_count + row_count;
            row_count += constraints.len();
            entries.extend(self.build_entries(constraints, first_row, |state| state));
        }
        let variables = Variables {
            column_count: entries.len(),
            row_count,
            exact_column: &|index| {
                model.build_column(entries[index].clone(), row_count, |term| {
                    (index % stride == state_count + term.type_index).into()
                })
            },
            approximate_column: None,
        };
        Ok(model.maximize(&variables, task)?.expect("full revelation is feasible"))
    }

    /// Maximizes the reduced cost over the relaxation of `region` that ignores unclassified actions.
    /// If that is inconclusive, branches on the type whose guarantee it overstates most.
    fn solve_node(
        &self,
        region: &Region,
        pricing: &PricingObjective,
        task: &TaskContext,
    ) -> Result<NodeOutcome> {
        let (game, PricingObjective { type_weights, state_duals, .. }) = (self.game, pricing);
        let constraints = self.build_constraints(region, true);
        let inequality_rhs = vec![IBig::ZERO; constraints.len()];
        let costs = state_duals.iter().map(|dual| -dual).chain(type_weights.iter().cloned());
        let columns = costs.zip(self.build_entries(constraints, 1, |_| 0));
        let columns = columns.map(|(cost, entries)| Column { cost, entries }).collect();
        let program = LinearProgram { equality_rhs: vec![IBig::ONE], inequality_rhs, columns };
        let Some(optimum) = program.solve(task)?.into_optimum() else {
            return Ok(NodeOutcome::Infeasible);
        };
        if optimum.value <= Rational::ZERO {
            return Ok(NodeOutcome::Pruned);
        }
        let mut values = vec![IBig::ZERO; program.columns.len()];
        optimum.primal_values.into_iter().for_each(|(variable, value)| values[variable] = value);
        let (mass, guarantees) = values.split_at(game.state_count());
        let actions = self.response.select_actions(game, mass);
        let weighted_payoff = |index: usize| {
            &type_weights[index] * game.sender.compute_expected_payoff(actions[index], mass)
        };
        let dual_cost: IBig = state_duals.iter().zip(mass).map(|(dual, mass)| dual * mass).sum();
        if (0..game.type_count()).map(weighted_payoff).sum::<IBig>() > dual_cost {
            return Ok(NodeOutcome::Improving(self.classify_belief(mass)));
        }
        let type_index = (0..game.type_count())
            .max_by_key(|&index| &type_weights[index] * &guarantees[index] - weighted_payoff(index))
            .expect("a game has at least one type");
        Ok(NodeOutcome::Branched(region.split_type(
            type_index,
            actions[type_index],
            game.action_count(),
        )))
    }
}

impl Region {
    /// Lists (type, constraint). With `is_disjoint`, near actions must lose at most the margin, so
    /// regions share only boundaries.
    fn list_constraints(&self, action_count: usize, is_disjoint: bool) -> Vec<(usize, Constraint)> {
        let mut constraints = Vec::new();
        for (type_index, actions) in self.0.iter().enumerate() {
            let mut add = |constraint| constraints.push((type_index, constraint));
            let Some(&TypeRegion { best, ref near, ref far }) = actions.as_ref() else {
                add(Constraint::Guarantee { actions: 0..action_count });
                continue;
            };
            for action in (0..action_count).filter(|&action| action != best) {
                add(Constraint::Gain {
                    action,
                    reference: best,
                    margin_sign: far.contains(&action).into(),
                });
                if is_disjoint && near.contains(&action) {
                    add(Constraint::Gain { action: best, reference: action, margin_sign: -1 });
                }
            }
            near.iter()
                .for_each(|&action| add(Constraint::Guarantee { actions: action..action + 1 }));
        }
        constraints
    }

    fn is_classified(&self, type_index: usize, action: usize) -> bool {
        let actions = self.0[type_index].as_ref();
        actions.is_some_and(|TypeRegion { near, far, .. }| {
            near.contains(&action) || far.contains(&action)
        })
    }

    /// Branches on the best action of `type_index` or, if that is set, on whether `action` is far.
    fn split_type(&self, type_index: usize, action: usize, action_count: usize) -> Vec<Self> {
        let branches = match &self.0[type_index] {
            None => (0..action_count)
                .map(|best| TypeRegion { best, near: vec![best], far: vec![] })
                .collect(),
            Some(parent) => {
                let mut branches = vec![parent.clone(); 2];
                branches[0].near.push(action);
                branches[1].far.push(action);
                branches
            }
        };
        let children = branches.into_iter().map(|branch| {
            let mut child = self.clone();
            child.0[type_index] = Some(branch);
            child
        });
        children.collect()
    }
}

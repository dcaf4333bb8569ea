//! The parts of the linear program that all formulations share: prior, objective and floors.
//!
//! | Rows | Constraint |
//! |---|---|
//! | One for each state | Bayes plausibility: the signals' masses sum to the prior |
//! | The formulation's | At most zero, such as obedience constraints |
//! | One for each floor | An expected payoff is at least its lower bound |
//!
//! The robust goal maximizes an extra *epigraph variable*, the last column. It has a floor for each
//! type, which keeps that variable below the sender's payoff against the type.

use super::problem::{Formulation, Goal, Problem};
use super::solution::Solution;
use super::weighted_payoff::{Term, WeightedPayoff};
use crate::linalg::SparseVector;
use crate::lp::{Column, ImplicitProgram, LinearProgram, Optimum};
use crate::numeric::exact::{IBig, clear_denominators, divide_to_float, ratio};
use crate::persuasion::Game;
use crate::{Rational, Result, TaskContext};

/// A game and a validated problem, with the objective and the floors in integers.
pub(super) struct Model<'a> {
    pub game: &'a Game,
    pub problem: &'a Problem,
    /// Integers proportional to the prior.
    pub prior: Vec<IBig>,
    /// The payoff to maximize. For the robust goal it only defines the units.
    pub objective: WeightedPayoff<'a>,
    floors: Vec<Floor<'a>>,
}

/// The constraint that the reduced value of `payoff` is at least `lower_bound`, plus the epigraph
/// variable if there is one.
struct Floor<'a> {
    payoff: WeightedPayoff<'a>,
    lower_bound: Rational,
}

/// The variables and the rows that a formulation adds to a [`Model`].
pub(super) struct Variables<'a> {
    pub column_count: usize,
    /// The number of the formulation's rows.
    pub row_count: usize,
    /// Computes a column with [`Model::build_column`].
    pub exact_column: &'a dyn Fn(usize) -> Column,
    /// Computes it with [`Model::build_approximate_column`]. This enables column generation.
    pub approximate_column: Option<&'a dyn Fn(usize) -> Column<f64>>,
}

impl<'a> Model<'a> {
    pub fn new(game: &'a Game, problem: &'a Problem) -> Self {
        let prior = clear_denominators(game.prior()).0;
        let state_count = game.state_count();
        let Goal::Weighted(weights) = &problem.goal else {
            let sender_payoff =
                |index| WeightedPayoff::new(state_count, [(Rational::ONE, &game.sender, index)]);
            let floors = (0..game.type_count())
                .map(|index| Floor { payoff: sender_payoff(index), lower_bound: Rational::ZERO });
            let floors = floors.collect();
            return Self { game, problem, prior, objective: sender_payoff(0), floors };
        };
        let combine_payoffs = |[sender_weight, receiver_weight]: &[Rational; 2]| {
            let summands = weights.iter().enumerate().flat_map(|(index, weight)| {
                [
                    (weight * sender_weight, &game.sender, index),
                    (weight * receiver_weight, &game.receivers[index], index),
                ]
            });
            WeightedPayoff::new(state_count, summands)
        };
        let floors = (0..2).filter_map(|player| {
            let floor = problem.floors[player].as_ref()?;
            let payoff = combine_payoffs(&[0, 1].map(|index| u8::from(index == player).into()));
            Some(Floor { lower_bound: payoff.to_reduced(floor, &prior), payoff })
        });
        let floors = floors.collect();
        Self { game, problem, objective: combine_payoffs(&problem.objective), floors, prior }
    }

    pub fn is_robust(&self) -> bool {
        matches!(self.problem.goal, Goal::Robust)
    }

    /// Completes a column from its `entries` in the states' rows and the formulation's `row_count`
    /// rows. `get_payoff` gives each term's reduced payoff for one unit of the variable.
    pub fn build_column(
        &self,
        mut entries: SparseVector,
        row_count: usize,
        get_payoff: impl Fn(&Term) -> IBig,
    ) -> Column {
        let floor_entries = (self.floors.iter())
            .map(|floor| -floor.payoff.sum_terms(&get_payoff) * floor.lower_bound.denominator());
        let floor_entries = (self.game.state_count() + row_count..).zip(floor_entries);
        entries.extend(floor_entries.filter(|(_, entry)| !entry.is_zero()));
        let cost =
            if self.is_robust() { IBig::ZERO } else { self.objective.sum_terms(&get_payoff) };
        Column { cost, entries }
    }

    /// The normalized `f64` column of `belief`, for a formulation that adds no rows. `get_action`
    /// gives each type's action.
    pub fn build_approximate_column(
        &self,
        belief: &[f64],
        get_action: impl Fn(usize) -> usize,
    ) -> Column<f64> {
        let evaluate = |payoff: &WeightedPayoff| payoff.approximate_value(&get_action, belief);
        let floor_entries = self.floors.iter().map(|floor| -evaluate(&floor.payoff));
        let entries = belief.iter().copied().chain(floor_entries).enumerate();
        let cost = if self.is_robust() { 0.0 } else { evaluate(&self.objective) };
        Column { cost, entries: entries.filter(|(_, entry)| *entry != 0.0).collect() }
    }

    /// Solves the program over `variables`. Returns `None` if it is infeasible. The optimum's
    /// primal values omit the epigraph variable.
    pub fn maximize(&self, variables: &Variables, task: &TaskContext) -> Result<Option<Optimum>> {
        let &Variables { column_count, row_count, exact_column, approximate_column } = variables;
        let total_column_count = column_count + usize::from(self.is_robust());
        let floor_rows = || (self.game.state_count() + row_count..).take(self.floors.len());
        let scale = &self.objective.magnitude_bound;
        let exact_column = |index| match index < column_count {
            true => exact_column(index),
            false => Column {
                cost: scale.clone(),
                entries: floor_rows().map(|row| (row, scale.clone())).collect(),
            },
        };
        let total_mass: IBig = self.prior.iter().sum();
        let equality_rhs = self.prior.clone();
        let mut inequality_rhs = vec![IBig::ZERO; row_count];
        inequality_rhs
            .extend(self.floors.iter().map(|floor| -floor.lower_bound.numerator() * &total_mass));
        let certificate = if let Some(approximate_column) = approximate_column {
            let floor_scales = (self.floors.iter())
                .map(|floor| &floor.payoff.magnitude_bound * floor.lower_bound.denominator());
            let program = ImplicitProgram {
                equality_rhs,
                inequality_rhs,
                column_count: total_column_count,
                exact_column: &exact_column,
                approximate_column: &|index| match index < column_count {
                    true => approximate_column(index),
                    false => {
                        Column { cost: 1.0, entries: floor_rows().map(|row| (row, 1.0)).collect() }
                    }
                },
                cost_scale: scale.clone(),
                inequality_scales: floor_scales.collect(),
            };
            program.solve(task)?
        } else {
            let columns = (0..total_column_count)
                .map(|index| task.check_cancelled().map(|()| exact_column(index)))
                .collect::<Result<_>>()?;
            LinearProgram { equality_rhs, inequality_rhs, columns }.solve(task)?
        };
        Ok(certificate.into_optimum().map(|mut optimum| {
            optimum.primal_values.retain(|(index, _)| *index < column_count);
            optimum
        }))
    }

    /// The negated duals of the states in `optimum`, in the objective's normalized units.
    pub fn compute_state_costs(&self, optimum: &Optimum) -> Vec<f64> {
        let scale = &optimum.dual_denominator * &self.objective.magnitude_bound;
        let duals = &optimum.duals[..self.game.state_count()];
        duals.iter().map(|dual| -divide_to_float(dual, &scale)).collect()
    }

    fn get_floor_duals<'b>(&self, optimum: &'b Optimum) -> &'b [IBig] {
        &optimum.duals[optimum.duals.len() - self.floors.len()..]
    }

    /// The Lagrangian at the duals of `optimum`, as (payoff, multiplier over `dual_denominator`).
    /// A signal's reduced cost is its Lagrangian minus the states' duals times its mass.
    pub fn build_lagrangian(&self, optimum: &Optimum) -> Vec<(&WeightedPayoff<'a>, IBig)> {
        let floors = (self.floors.iter().zip(self.get_floor_duals(optimum)))
            .map(|(floor, dual)| (&floor.payoff, dual * floor.lower_bound.denominator()));
        let objective =
            (!self.is_robust()).then(|| (&self.objective, optimum.dual_denominator.clone()));
        objective.into_iter().chain(floors).collect()
    }

    /// Converts the duals of `optimum` to prices in the game's units, and attaches the `signals`,
    /// each (mass, actions by type). The value is that of the dual solution.
    pub fn build_solution(
        &self,
        optimum: &Optimum,
        signals: impl IntoIterator<Item = (Vec<IBig>, Vec<usize>)>,
        method: Formulation,
    ) -> Solution {
        let WeightedPayoff { unit, offsets, offset_denominator, .. } = &self.objective;
        let (dual_unit, ones) =
            (unit / &optimum.dual_denominator, vec![IBig::ONE; self.game.state_count()]);
        // The prices are a linear combination, listed as (coefficient, vector by state).
        let mut combination = vec![
            (dual_unit.clone(), &optimum.duals),
            (ratio(1, offset_denominator.clone()), offsets),
        ];
        let mut floor_prices = [Rational::ZERO, Rational::ZERO];
        let floor_duals = self.get_floor_duals(optimum);
        let levels =
            (0..2).filter_map(|player| Some((player, self.problem.floors[player].as_ref()?)));
        for ((player, level), (Floor { payoff, lower_bound }, dual)) in
            levels.zip(self.floors.iter().zip(floor_duals))
        {
            let price = &dual_unit * (dual * lower_bound.denominator()) / &payoff.unit;
            combination.push((&price / &payoff.offset_denominator, &payoff.offsets));
            combination.push((-&price * level, &ones));
            floor_prices[player] = price;
        }
        let (coefficients, vectors): (Vec<_>, Vec<_>) = combination.into_iter().unzip();
        let (coefficients, price_denominator) = clear_denominators(&coefficients);
        let compute_price = |state: usize| {
            coefficients.iter().zip(&vectors).map(|(factor, vector)| factor * &vector[state]).sum()
        };
        let prices: Vec<IBig> = (0..self.game.state_count()).map(compute_price).collect();
        let value: IBig = prices.iter().zip(&self.prior).map(|(price, prior)| price * prior).sum();
        let weights = match &self.problem.goal {
            Goal::Weighted(weights) => weights.clone(),
            Goal::Robust => {
                let total: IBig = floor_duals.iter().sum();
                floor_duals.iter().map(|dual| ratio(dual.clone(), total.clone())).collect()
            }
        };
        let (joint, actions) = signals.into_iter().unzip();
        Solution {
            value: ratio(value, &price_denominator * self.prior.iter().sum::<IBig>()),
            gap: Rational::ZERO,
            price_denominator: price_denominator.into(),
            joint,
            actions,
            weights,
            prices,
            floor_prices,
            method,
        }
    }
}

/// Lists (signal, mass) for the signals that `optimum` sends. Each signal has `stride` consecutive
/// variables, of which the first `state_count` are its mass.
pub(super) fn extract_masses(
    optimum: &Optimum,
    stride: usize,
    state_count: usize,
) -> Vec<(usize, Vec<IBig>)> {
    let values = optimum.primal_values.iter().filter(|(index, _)| index % stride < state_count);
    let values: Vec<_> = values.collect();
    let signals = values.chunk_by(|a, b| a.0 / stride == b.0 / stride).map(|entries| {
        let mut mass = vec![IBig::ZERO; state_count];
        entries.iter().for_each(|(index, value)| mass[index % stride] = value.clone());
        (entries[0].0 / stride, mass)
    });
    signals.collect()
}

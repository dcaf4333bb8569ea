//! Concavification: the best distribution over candidate posteriors whose mean is the prior.

use super::model::{Model, Variables};
use super::problem::{Formulation, Problem};
use super::solution::Solution;
use crate::linalg::collect_nonzeros;
use crate::lp::Column;
use crate::numeric::exact::to_float;
use crate::numeric::math::add_scaled;
use crate::persuasion::Candidates;
use crate::{Rational, Result, TaskContext};

/// Each player's payoff from every column, from which any weighted objective's costs follow.
pub(super) struct PayoffTable {
    /// By player, the payoff that one normalized unit is worth, and the normalized payoff by column.
    players: Vec<(Rational, Vec<f64>)>,
}

impl PayoffTable {
    /// Tabulates `lists` for the game and the type weights of `model`.
    pub fn new(model: &Model, lists: &[Candidates], task: &TaskContext) -> Result<Self> {
        let tabulate = |objective: [u8; 2]| {
            let problem = Problem { objective: objective.map(Into::into), ..model.problem.clone() };
            let payoff = Model::new(model.game, &problem).objective;
            let columns =
                lists.iter().flat_map(|list| (0..list.len()).map(move |index| (list, index)));
            let values = columns.map(|(list, index)| {
                let get_action = |type_index: usize| list.actions(index)[type_index] as usize;
                task.check_cancelled()
                    .map(|()| payoff.approximate_value(get_action, list.belief(index)))
            });
            Ok((&payoff.unit * &payoff.magnitude_bound, values.collect::<Result<_>>()?))
        };
        Ok(Self { players: [[1, 0], [0, 1]].into_iter().map(tabulate).collect::<Result<_>>()? })
    }

    /// Solves a `model` without floors, starting from `support`, the columns of a scheme. Returns
    /// the optimum and its columns.
    pub fn solve_model(
        &self,
        model: &Model,
        lists: &[Candidates],
        support: &[usize],
        task: &TaskContext,
    ) -> Result<(Solution, Vec<usize>)> {
        let unit = &model.objective.unit * &model.objective.magnitude_bound;
        let mut costs = vec![0.0; self.players[0].1.len()];
        for ((player_unit, payoffs), weight) in self.players.iter().zip(&model.problem.objective) {
            add_scaled(&mut costs, to_float(&(weight * player_unit / &unit)), payoffs);
        }
        Ok(solve_from(model, lists, support, Some(&costs), task)?
            .expect("a problem without floors is feasible"))
    }
}

/// Solves with one column for each posterior of each list. The `lists` have equal lengths, and
/// differ in how the receivers break ties. Returns `None` if the floors are infeasible.
pub(super) fn solve_model(
    model: &Model,
    lists: &[Candidates],
    task: &TaskContext,
) -> Result<Option<Solution>> {
    Ok(solve_from(model, lists, &[], None, task)?.map(|(solution, _)| solution))
}

/// Starts column generation from `initial_columns`, and also returns the optimum's columns. A model
/// without floors may pass the normalized `costs` by column.
fn solve_from(
    model: &Model,
    lists: &[Candidates],
    initial_columns: &[usize],
    costs: Option<&[f64]>,
    task: &TaskContext,
) -> Result<Option<(Solution, Vec<usize>)>> {
    // The program's variables are `initial_columns`, followed by all columns.
    let to_column = |variable: usize| {
        initial_columns.get(variable).copied().unwrap_or_else(|| variable - initial_columns.len())
    };
    let length = lists[0].len();
    let locate_column =
        |variable: usize| (&lists[to_column(variable) / length], to_column(variable) % length);
    let variables = Variables {
        column_count: initial_columns.len() + lists.len() * length,
        row_count: 0,
        exact_column: &|column| {
            let (list, index) = locate_column(column);
            let (mass, actions) = (list.compute_mass(index), list.actions(index));
            model.build_column(collect_nonzeros(mass.clone()), 0, |term| {
                term.payoffs.compute_expected_payoff(actions[term.type_index] as usize, &mass)
            })
        },
        approximate_column: Some(&|column| {
            let (list, index) = locate_column(column);
            if let Some(costs) = costs {
                let entries = list.belief(index).iter().copied().enumerate().collect();
                return Column { cost: costs[to_column(column)], entries };
            }
            let actions = list.actions(index);
            model.build_approximate_column(list.belief(index), |type_index| {
                actions[type_index] as usize
            })
        }),
    };
    Ok(model.maximize(&variables, task)?.map(|optimum| {
        let signals = optimum.primal_values.iter().map(|(column, weight)| {
            let (list, index) = locate_column(*column);
            let actions = list.actions(index).iter().map(|&action| action as usize).collect();
            (list.compute_mass(index).into_iter().map(|mass| mass * weight).collect(), actions)
        });
        let support = optimum.primal_values.iter().map(|(variable, _)| to_column(*variable));
        (model.build_solution(&optimum, signals, Formulation::Posteriors), support.collect())
    }))
}

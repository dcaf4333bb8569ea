//! Solves the direct formulation for many similar objectives, by sifting with warm starts.
//!
//! The exact program has only a working set of profiles, initially those that nearby optima send,
//! and starts from the basis of one of those optima. Every other profile is excluded by a
//! [`ConeBound`] on its reduced cost, or else joins the set.

use std::collections::BTreeMap;

use super::direct::{self, ObedienceConstraint, Recommendation};
use super::model::Model;
use super::solution::Solution;
use crate::lp::{Basis, ConeBound, LinearProgram, Optimum};
use crate::numeric::exact::IBig;
use crate::numeric::math::add_scaled;
use crate::persuasion::Game;
use crate::{Result, TaskContext};

/// The state of one solve, which it passes on to those with similar objectives.
#[derive(Clone, Default)]
pub(super) struct WarmStart {
    /// By index of the signal, its part of the basis: states, and indices of its constraints.
    working_set: BTreeMap<usize, Basis>,
    /// The states' rows that are in the basis's binding rows, or `None` if there is no basis.
    binding_states: Option<Vec<usize>>,
    /// By signal.
    bounds: Vec<ConeBound>,
}

/// The optimal scheme over `signals`, for a `model` with a weighted goal and no floors.
pub(super) fn solve_model(
    model: &Model,
    signals: &[Recommendation],
    warm_starts: &[&WarmStart],
    task: &TaskContext,
) -> Result<(Solution, WarmStart)> {
    let game = model.game;
    let (mut state, mut added_signals) = match warm_starts.split_first() {
        Some((&first, others)) => (
            first.clone(),
            others.iter().flat_map(|start| start.working_set.keys()).copied().collect(),
        ),
        None => {
            let bounds = vec![ConeBound::new(game.state_count()); signals.len()];
            (WarmStart { bounds, ..WarmStart::default() }, find_revealing_signals(game, signals))
        }
    };
    loop {
        for signal in added_signals {
            state.working_set.entry(signal).or_default();
        }
        // Without a basis each iteration starts afresh, so one over all signals can be cheaper.
        if state.binding_states.is_none() && 3 * state.working_set.len() >= signals.len() {
            state.working_set =
                (0..signals.len()).map(|signal| (signal, Basis::default())).collect();
        }
        let restricted = state.working_set.keys().enumerate().map(|(position, &signal)| {
            Recommendation::new(game, signals[signal].actions.clone(), position)
        });
        let restricted: Vec<_> = restricted.collect();
        let optimum = state.solve_restricted_program(model, &restricted, task)?;
        added_signals = state.price_signals(model, signals, &optimum, task)?;
        if added_signals.is_empty() {
            state.remove_unsent_signals(&optimum, game.state_count());
            return Ok((direct::build_solution(model, &restricted, &optimum), state));
        }
    }
}

impl WarmStart {
    /// Solves over `restricted`, the signals of the working set, and stores the new basis.
    fn solve_restricted_program(
        &mut self,
        model: &Model,
        restricted: &[Recommendation],
        task: &TaskContext,
    ) -> Result<Optimum> {
        let (state_count, rows_per_signal) =
            (model.game.state_count(), restricted[0].constraints.len());
        let row_count = restricted.len() * rows_per_signal;
        let columns = (0..restricted.len() * state_count).map(|index| {
            task.check_cancelled()
                .map(|()| direct::build_column(model, restricted, row_count, index))
        });
        let program = LinearProgram {
            equality_rhs: model.prior.clone(),
            inequality_rhs: vec![IBig::ZERO; row_count],
            columns: columns.collect::<Result<_>>()?,
        };
        let mut basis = Basis {
            basic_columns: Vec::new(),
            binding_rows: self.binding_states.clone().unwrap_or_default(),
        };
        for (position, part) in self.working_set.values_mut().map(std::mem::take).enumerate() {
            let first_row = state_count + position * rows_per_signal;
            basis
                .basic_columns
                .extend(part.basic_columns.iter().map(|state| position * state_count + state));
            basis.binding_rows.extend(part.binding_rows.iter().map(|row| first_row + row));
        }
        let certificate =
            program.solve_from(self.binding_states.is_some().then_some(&basis), task)?;
        let optimum =
            certificate.into_optimum().expect("the working set contains the signals of a scheme");
        let mut parts: Vec<_> = self.working_set.values_mut().collect();
        self.binding_states =
            optimum.basis.as_ref().map(|Basis { basic_columns, binding_rows }| {
                for column in basic_columns {
                    parts[column / state_count].basic_columns.push(column % state_count);
                }
                let (state_rows, obedience_rows) =
                    binding_rows.split_at(binding_rows.partition_point(|&row| row < state_count));
                for row in obedience_rows.iter().map(|row| row - state_count) {
                    parts[row / rows_per_signal].binding_rows.push(row % rows_per_signal);
                }
                state_rows.to_vec()
            });
        Ok(optimum)
    }

    /// The signals outside the working set whose reduced cost at `optimum` may be positive.
    fn price_signals(
        &mut self,
        model: &Model,
        signals: &[Recommendation],
        optimum: &Optimum,
        task: &TaskContext,
    ) -> Result<Vec<usize>> {
        let (state_costs, mut candidates) = (model.compute_state_costs(optimum), Vec::new());
        for (index, (signal, bound)) in signals.iter().zip(&mut self.bounds).enumerate() {
            task.check_cancelled()?;
            if self.working_set.contains_key(&index) {
                continue;
            }
            let mut costs = state_costs.clone();
            for term in &model.objective.terms {
                let payoffs = term.payoffs.scaled(signal.actions[term.type_index]);
                add_scaled(&mut costs, term.float_weight, payoffs);
            }
            if bound.evaluate(&costs) < 0.0 || bound.is_infeasible() {
                continue;
            }
            bound.tighten(&build_float_matrix(model.game, signal), &costs, task.vector_path.level);
            let max_reduced_cost = bound.evaluate(&costs);
            if max_reduced_cost >= 0.0 {
                candidates.push((max_reduced_cost, index));
            }
        }
        // At most doubling the set keeps both the programs small and the iterations few.
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(candidates.into_iter().take(self.working_set.len()).map(|(_, index)| index).collect())
    }

    /// Removes the signals that `optimum` does not send, unless the basis would not stay square.
    fn remove_unsent_signals(&mut self, optimum: &Optimum, state_count: usize) {
        let mut is_sent = vec![false; self.working_set.len()];
        optimum.primal_values.iter().for_each(|(column, _)| is_sent[column / state_count] = true);
        let mut is_sent = is_sent.into_iter();
        self.working_set.retain(|_, part| {
            is_sent.next() == Some(true) || part.basic_columns.len() != part.binding_rows.len()
        });
    }
}

/// For each state, the index of a signal that is obedient when that state is known.
fn find_revealing_signals(game: &Game, signals: &[Recommendation]) -> Vec<usize> {
    let find_signal = |state| {
        let types = 0..game.type_count();
        let actions: Vec<_> =
            types.map(|index| game.find_full_information_response(index, state)).collect();
        let index = signals.iter().position(|signal| signal.actions == actions);
        index.expect("the signals include every obedient profile")
    };
    (0..game.state_count()).map(find_signal).collect()
}

/// The scaled gain from each deviation, as a row-major `[constraint][state]` matrix.
fn build_float_matrix(game: &Game, signal: &Recommendation) -> Vec<f64> {
    let mut matrix = Vec::with_capacity(signal.constraints.len() * game.state_count());
    for &ObedienceConstraint { type_index, deviation, .. } in &signal.constraints {
        let receiver = &game.receivers[type_index];
        let pairs =
            receiver.scaled(deviation).iter().zip(receiver.scaled(signal.actions[type_index]));
        matrix.extend(pairs.map(|(payoff, obedient_payoff)| payoff - obedient_payoff));
    }
    matrix
}

//! Mediation and stochastic delegation over finitely many actions, by linear programming.
//!
//! If a player's payoffs have increasing differences, its constraints between neighbours usually
//! imply the others. The program then starts with those, and widens the neighbourhood until its
//! optimum satisfies every constraint.

use std::iter::zip;

use super::Tables;
use crate::mechanism::{Lotteries, MechanismProgram, check_coefficient_count};
use crate::numeric::exact::IBig;
use crate::payoffs::Payoffs;
use crate::{Result, TaskContext};

/// The factor by which the radius of a neighbourhood grows after a violation.
const RADIUS_GROWTH: usize = 4;

/// The deviations that must not pay the receiver after a recommendation.
pub(super) enum Obedience {
    /// None, because the receiver commits.
    Committed,
    /// To any other action of the table.
    AnyAction,
    /// These, as the receiver's gain by action, deviation and state.
    Gains(Vec<[Vec<IBig>; 2]>),
}

/// Maximizes the expectation of `objective` subject to truth-telling and `obedience`.
pub(super) fn solve_lotteries(
    tables: &Tables,
    objective: &Payoffs,
    obedience: &Obedience,
    limit: u64,
    task: &TaskContext,
) -> Result<Lotteries> {
    let Tables { prior, support, sender, receiver } = tables;
    let action_count = sender.action_count();
    let mut report_radius = if has_increasing_differences(sender) { 1 } else { support.len() };
    let mut action_radius = match obedience {
        Obedience::AnyAction if has_increasing_differences(receiver) => 1,
        Obedience::AnyAction => action_count,
        _ => 0,
    };
    loop {
        let count_neighbours = |count: usize, radius: usize| (count - 1).min(2 * radius);
        let entries_per_column = 3
            + count_neighbours(action_count, action_radius)
            + 2 * count_neighbours(support.len(), report_radius);
        let coefficient_count = (action_count * prior.len()) as f64 * entries_per_column as f64;
        check_coefficient_count(coefficient_count, limit, "use fewer states or actions")?;
        let mut program = MechanismProgram::new(prior, &[objective.table()]);
        for (action, deviation) in list_neighbours(action_count, action_radius) {
            program.add_obedience(action, receiver, action, deviation);
        }
        if let Obedience::Gains(gains) = obedience {
            for (index, gains) in gains.iter().flatten().enumerate() {
                program.add_row(IBig::ZERO);
                program.add_expectation(index / 2, gains.iter().cloned());
            }
        }
        for (state, report) in list_neighbours(support.len(), report_radius) {
            program.add_truth_telling(sender, support[state], support[report]);
        }
        let lotteries = program.solve(task)?.expect("babbling is feasible");
        let is_obedient = action_radius == 0
            || action_radius >= action_count
            || is_obedient(tables, &lotteries, task)?;
        let is_truthful = report_radius >= support.len() || is_truthful(tables, &lotteries, task)?;
        if is_obedient && is_truthful {
            return Ok(lotteries);
        }
        action_radius *= if is_obedient { 1 } else { RADIUS_GROWTH };
        report_radius *= if is_truthful { 1 } else { RADIUS_GROWTH };
    }
}

/// The ordered pairs of distinct indices below `count` that differ by at most `radius`.
fn list_neighbours(count: usize, radius: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |index| {
        let others = index.saturating_sub(radius)..count.min(index + radius + 1);
        others.filter(move |&other| other != index).map(move |other| (index, other))
    })
}

/// Whether the gain from the next higher action never decreases with the state.
fn has_increasing_differences(payoffs: &Payoffs) -> bool {
    (1..payoffs.action_count()).all(|action| {
        zip(payoffs.reduced(action), payoffs.reduced(action - 1)).map(|(a, b)| a - b).is_sorted()
    })
}

/// Whether every recommended action is a best response.
fn is_obedient(tables: &Tables, lotteries: &Lotteries, task: &TaskContext) -> Result<bool> {
    for action in lotteries.list_sent_signals() {
        task.check_cancelled()?;
        let mass = lotteries.compute_mass(&tables.prior, action);
        let compute_payoff = |action| tables.receiver.compute_expected_payoff(action, &mass);
        let payoff = compute_payoff(action);
        if (0..lotteries.numerators.len()).any(|deviation| compute_payoff(deviation) > payoff) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether no state of positive probability gains by reporting another.
fn is_truthful(tables: &Tables, lotteries: &Lotteries, task: &TaskContext) -> Result<bool> {
    let reports = tables.collect_reports(lotteries);
    for (&state, truth) in zip(&tables.support, &reports) {
        task.check_cancelled()?;
        let payoff = tables.evaluate_report(truth, state);
        if reports.iter().any(|report| tables.evaluate_report(report, state) > payoff) {
            return Ok(false);
        }
    }
    Ok(true)
}

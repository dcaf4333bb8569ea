//! The regret and payoffs of a run, relative to the best fixed scheme in hindsight.

use super::experiment::Environment;
use super::run::OnlineRun;
use crate::numeric::exact::ratio;
use crate::numeric::math::dot;
use crate::persuasion::online::solver::{Effort, Objective, SchemeSolver};
use crate::persuasion::{Goal, Problem, solve};
use crate::{Result, TaskContext};

/// Averages over the rounds played so far. Payoffs are per round and in game units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RoundMetrics {
    /// `best_payoff` minus `expected_payoff`.
    pub regret: f64,
    /// The payoff of the committed schemes against the sampled types, in expectation over states.
    pub expected_payoff: f64,
    /// The payoff of the sampled actions in the sampled states.
    pub realized_payoff: f64,
    /// The expected payoff of the best fixed scheme in hindsight.
    pub best_payoff: f64,
    /// The fraction of the actions that were no type's assumed response to their signal.
    pub unexplained_fraction: f64,
}

/// The result of one run.
#[derive(Clone, Debug, PartialEq)]
pub struct RunMetrics {
    /// The metrics at each of [`RegretReport::report_rounds`](super::RegretReport::report_rounds).
    pub curve: Vec<RoundMetrics>,
    /// The number of receivers of each type in the whole run.
    pub type_counts: Vec<u64>,
}

/// Ten logarithmically spaced round counts per decade below `horizon`, followed by `horizon`.
pub fn list_report_rounds(horizon: u64) -> Vec<u64> {
    let grid = (0..).map(|step| libm::pow(10.0, f64::from(step) / 10.0).round() as u64);
    let mut rounds: Vec<u64> = grid.take_while(|&round| round < horizon).chain([horizon]).collect();
    rounds.dedup();
    rounds
}

/// Advances `run` to each of `stop_rounds`, and records metrics from `first_report_round` on.
pub fn measure_run(
    mut run: OnlineRun,
    stop_rounds: &[u64],
    first_report_round: u64,
    task: &TaskContext,
) -> Result<RunMetrics> {
    let Environment { experiment, table, hindsight_table, .. } = run.environment;
    // Mistakes are equivalent to choosing uniformly among all actions with `uniform_rate`. The
    // payoff of that choice is the same under every scheme.
    let action_count = table.action_count() as f64;
    let uniform_rate = if action_count > 1.0 {
        experiment.mistake_rate * action_count / (action_count - 1.0)
    } else {
        0.0
    };
    let prior_payoffs = (0..table.action_count())
        .map(|action| dot(table.game.sender_payoffs(action), table.prior()));
    let uniform_payoff = prior_payoffs.sum::<f64>() / action_count;
    let convert_to_game_units = |payoff| {
        (1.0 - uniform_rate) * table.unscale_payoff(payoff) + uniform_rate * uniform_payoff
    };
    let (initial_solver, mut curve) = (SchemeSolver::new(hindsight_table), Vec::new());
    let mut solver = initial_solver.clone();
    for &round in stop_rounds {
        run.run_until(round, task)?;
        if round >= first_report_round {
            // A cold start makes the result independent of the rounds reported earlier. Column
            // generation is slow without a warm start, so it starts cold only in the last round.
            if hindsight_table.is_complete() || round == experiment.round_count {
                solver = initial_solver.clone();
            }
            let best_payoff = compute_hindsight_payoff(&run, &mut solver, task)?;
            let expected_payoff = run.expected_payoff_total / round as f64;
            curve.push(RoundMetrics {
                regret: (1.0 - uniform_rate)
                    * table.unscale_difference(best_payoff - expected_payoff),
                expected_payoff: convert_to_game_units(expected_payoff),
                realized_payoff: run.realized_payoff_total / round as f64,
                best_payoff: convert_to_game_units(best_payoff),
                unexplained_fraction: run.receivers.unexplained_count as f64 / round as f64,
            });
        }
    }
    Ok(RunMetrics { curve, type_counts: run.type_counts })
}

/// The payoff, on the learner's scale, of the optimal scheme for the empirical type distribution.
fn compute_hindsight_payoff(
    run: &OnlineRun,
    solver: &mut SchemeSolver,
    task: &TaskContext,
) -> Result<f64> {
    let Environment { experiment, table, hindsight_table, .. } = run.environment;
    if hindsight_table.response != experiment.response {
        let weights = run.type_counts.iter().map(|&count| ratio(count, run.round_count)).collect();
        let problem = Problem {
            response: experiment.response.clone(),
            limit: match hindsight_table.is_complete() {
                true => Some(hindsight_table.posterior_count()),
                false => experiment.posterior_limit,
            },
            ..Problem::new(Goal::Weighted(weights))
        };
        return Ok(table.rescale_payoff(&solve(&table.game, &problem, task)?.value));
    }
    let weights: Vec<_> =
        run.type_counts.iter().map(|&count| count as f64 / run.round_count as f64).collect();
    let payoff = solver.maximize(
        Objective::TypeWeights(&weights),
        Effort::Optimal,
        hindsight_table,
        task,
    )?;
    Ok(table.convert_payoff(hindsight_table, payoff))
}

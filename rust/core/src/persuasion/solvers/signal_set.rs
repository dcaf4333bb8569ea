//! Selects the formulation for exact or approximate receivers, and builds its candidate signals.

use super::direct::{self, Recommendation};
use super::model::Model;
use super::problem::{Formulation, Problem};
use super::solution::Solution;
use super::{approximate, concavification, cost_model};
use crate::persuasion::{Candidates, Game, Response};
use crate::{Error, Result, TaskContext};

/// The signals over which a linear program optimizes. One set can serve many objectives.
pub(super) enum SignalSet {
    /// The candidate posteriors, with one list for each tie-breaking rule.
    Posteriors(Vec<Candidates>),
    Recommendations(Vec<Recommendation>),
    /// The response regions of approximate receivers, which are generated on demand.
    Regions,
}

impl SignalSet {
    /// Builds the set for `problem.method`. [`Formulation::Auto`] falls back to the direct
    /// formulation if the posteriors exceed `problem.limit`.
    pub fn new(game: &Game, problem: &Problem, task: &TaskContext) -> Result<Self> {
        let Problem { response, method, limit, .. } = problem;
        let is_approximate = matches!(response, Response::Approximate { .. });
        let build_direct = |max_rows| -> Result<Option<Self>> {
            if is_approximate {
                return Ok(Some(Self::Regions));
            }
            Ok(direct::enumerate_recommendations(game, max_rows, task)?.map(Self::Recommendations))
        };
        let max_rows = match method {
            Formulation::Direct => {
                return build_direct(f64::INFINITY)?.ok_or_else(|| direct::build_limit_error(game));
            }
            Formulation::Posteriors => None,
            Formulation::Auto if is_approximate => {
                cost_model::prefers_regions(game).then_some(f64::INFINITY)
            }
            Formulation::Auto => cost_model::estimate_break_even_rows(game),
        };
        if let Some(max_rows) = max_rows
            && let Some(signal_set) = build_direct(max_rows)?
        {
            return Ok(signal_set);
        }
        let mut lists = match Candidates::new(game, response, *limit, task) {
            Err(error @ Error::Limit(_)) if *method == Formulation::Auto => {
                return build_direct(f64::INFINITY)?.ok_or(error);
            }
            candidates => vec![candidates?],
        };
        if problem.opposes_sender() {
            lists.push(Candidates::new(&game.negate_sender_payoffs(), response, *limit, task)?);
        }
        Ok(Self::Posteriors(lists))
    }

    /// The optimal scheme over these signals, or `None` if the floors are infeasible.
    pub fn solve_model(&self, model: &Model, task: &TaskContext) -> Result<Option<Solution>> {
        match self {
            Self::Posteriors(lists) => concavification::solve_model(model, lists, task),
            Self::Recommendations(signals) => direct::solve_model(model, signals, task),
            Self::Regions => approximate::solve_model(model, task).map(Some),
        }
    }
}

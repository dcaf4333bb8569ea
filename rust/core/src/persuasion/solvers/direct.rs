//! The direct formulation (revelation principle). A signal is a *profile*: an action for each type.
//!
//! The variables are the joint probabilities of a profile and a state. For each profile, type and
//! alternative action, an obedience constraint makes the expected gain from deviating at most zero.

use super::model::{Model, Variables, extract_masses};
use super::problem::Formulation;
use super::profiles::{Search, enumerate_obedient_profiles};
use super::solution::Solution;
use crate::linalg::SparseVector;
use crate::lp::{Column, Optimum};
use crate::numeric::exact::IBig;
use crate::persuasion::Game;
use crate::{Error, Result, TaskContext};

const MAX_ROWS: f64 = 50_000.0;
const MAX_ENTRIES: f64 = 2e7;

/// A profile and its obedience constraints.
pub(super) struct Recommendation {
    /// The recommended action of each type.
    pub actions: Vec<usize>,
    /// Sorted by row.
    pub constraints: Vec<ObedienceConstraint>,
}

/// The constraint that the type `type_index` does not gain by playing the action `deviation`.
pub(super) struct ObedienceConstraint {
    pub type_index: usize,
    pub deviation: usize,
    /// Its index among the obedience rows.
    pub row: usize,
}

impl Recommendation {
    /// The signal number `signal_index`, which shares no rows with other signals. `actions` may
    /// cover only a prefix of the types.
    pub fn new(game: &Game, actions: Vec<usize>, signal_index: usize) -> Self {
        let deviations = actions.iter().enumerate().flat_map(|(type_index, &recommended)| {
            let others = (0..game.action_count()).filter(move |&action| action != recommended);
            others.map(move |action| (type_index, action))
        });
        let first_row = signal_index * actions.len() * (game.action_count() - 1);
        let constraints = deviations.zip(first_row..).map(|((type_index, deviation), row)| {
            ObedienceConstraint { type_index, deviation, row }
        });
        Self { constraints: constraints.collect(), actions }
    }

    /// The entries of this signal's variable for `state`: a one in `mass_row`, then each deviation's
    /// gain in the obedience rows, which start at `first_row`.
    pub fn build_entries(
        &self,
        game: &Game,
        state: usize,
        mass_row: usize,
        first_row: usize,
    ) -> SparseVector {
        let gains =
            self.constraints.iter().map(|&ObedienceConstraint { type_index, deviation, row }| {
                let payoff = |action| &game.receivers[type_index].reduced(action)[state];
                (first_row + row, payoff(deviation) - payoff(self.actions[type_index]))
            });
        let mut entries = Vec::with_capacity(self.constraints.len() + 1);
        entries.push((mass_row, IBig::ONE));
        entries.extend(gains.filter(|(_, gain)| !gain.is_zero()));
        entries
    }
}

/// The number of obedience rows for `profile_count` profiles.
pub(super) fn count_obedience_rows(game: &Game, profile_count: f64) -> f64 {
    profile_count * (game.type_count() * (game.action_count() - 1)) as f64
}

/// Whether a program with `row_count` obedience rows is within [`MAX_ROWS`] and [`MAX_ENTRIES`].
fn is_within_limits(game: &Game, row_count: f64) -> bool {
    row_count <= MAX_ROWS && row_count * game.state_count() as f64 <= MAX_ENTRIES
}

/// The error for a game whose obedient profiles exceed the limits.
pub(super) fn build_limit_error(game: &Game) -> Error {
    Error::Limit(format!(
        "the direct method would exceed its limits of {MAX_ROWS} constraints and {MAX_ENTRIES:e} \
         coefficients for {} types, {} actions and {} states; use method=\"posteriors\"",
        game.type_count(),
        game.action_count(),
        game.state_count()
    ))
}

/// Profiles that include all those obedient at some belief, with the first type's action varying
/// fastest. Returns `None` if their obedience rows exceed `max_rows` or the limits.
pub(super) fn enumerate_recommendations(
    game: &Game,
    max_rows: f64,
    task: &TaskContext,
) -> Result<Option<Vec<Recommendation>>> {
    let is_within_limit = |profile_count: usize| {
        let row_count = count_obedience_rows(game, profile_count as f64);
        row_count <= max_rows && is_within_limits(game, row_count)
    };
    // With one type, testing the actions costs about as much as the program that it would shrink.
    let profiles = if game.type_count() == 1 && is_within_limit(game.action_count()) {
        Some((0..game.action_count()).map(|action| vec![action]).collect())
    } else {
        enumerate_obedient_profiles(game, Search::Superset, is_within_limit, task)?
    };
    Ok(profiles.map(|mut profiles| {
        profiles.sort_unstable_by(|a, b| a.iter().rev().cmp(b.iter().rev()));
        let profiles = profiles.into_iter().enumerate();
        profiles.map(|(index, actions)| Recommendation::new(game, actions, index)).collect()
    }))
}

/// The optimal obedient scheme over `signals`, or `None` if there is no feasible one.
pub(super) fn solve_model(
    model: &Model,
    signals: &[Recommendation],
    task: &TaskContext,
) -> Result<Option<Solution>> {
    let last_constraints = signals.iter().filter_map(|signal| signal.constraints.last());
    let row_count = last_constraints.map(|constraint| constraint.row + 1).max().unwrap_or(0);
    let variables = Variables {
        column_count: signals.len() * model.game.state_count(),
        row_count,
        exact_column: &|index| build_column(model, signals, row_count, index),
        approximate_column: None,
    };
    Ok(model.maximize(&variables, task)?.map(|optimum| build_solution(model, signals, &optimum)))
}

/// Column `index` of the program over `signals`, which have `row_count` obedience rows. Columns are
/// ordered by signal and then by state.
pub(super) fn build_column(
    model: &Model,
    signals: &[Recommendation],
    row_count: usize,
    index: usize,
) -> Column {
    let state_count = model.game.state_count();
    let (signal, state) = (&signals[index / state_count], index % state_count);
    let entries = signal.build_entries(model.game, state, state, state_count);
    model.build_column(entries, row_count, |term| {
        term.payoffs.reduced(signal.actions[term.type_index])[state].clone()
    })
}

/// Converts the `optimum` of the program over `signals` to a scheme.
pub(super) fn build_solution(
    model: &Model,
    signals: &[Recommendation],
    optimum: &Optimum,
) -> Solution {
    let state_count = model.game.state_count();
    let masses = extract_masses(optimum, state_count, state_count).into_iter();
    let sent = masses.map(|(index, mass)| (mass, signals[index].actions.clone()));
    model.build_solution(optimum, sent, Formulation::Direct)
}

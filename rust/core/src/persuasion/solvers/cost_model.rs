//! Estimates which formulation is faster, from the game's dimensions alone.

use super::direct;
use crate::persuasion::Game;

/// A shorter enumeration of the posteriors is not worth a search for the obedient profiles.
const MIN_MICROSECONDS_FOR_PROFILE_SEARCH: f64 = 20_000.0;

/// Whether, for approximate receivers, the region search is expected to be faster than enumerating
/// the posteriors. The first grows with the types, and the second with states and actions.
pub(super) fn prefers_regions(game: &Game) -> bool {
    game.type_count() < game.state_count().max(game.action_count())
}

/// The most obedience rows with which the direct formulation is expected to be faster than
/// enumerating the posteriors, or `None` if it is not worth trying.
pub(super) fn estimate_break_even_rows(game: &Game) -> Option<f64> {
    let (type_count, action_count, state_count) =
        (game.type_count(), game.action_count(), game.state_count() as f64);
    let enumeration =
        estimate_enumeration_microseconds(game.state_count(), type_count * (action_count - 1));
    // The direct program takes about (obedience rows + states)² × states nanoseconds.
    let max_rows = (1000.0 * enumeration / state_count).sqrt() - state_count;
    let all_profiles = libm::pow(action_count as f64, type_count as f64);
    (direct::count_obedience_rows(game, all_profiles) < max_rows
        || enumeration > MIN_MICROSECONDS_FOR_PROFILE_SEARCH)
        .then_some(max_rows)
}

/// A vertex with t ties is determined by t + 1 states and t indifference hyperplanes. In a random
/// game, about one such combination in 2^t intersects inside the simplex.
fn estimate_enumeration_microseconds(state_count: usize, hyperplane_count: usize) -> f64 {
    let (mut vertex_count, mut term) = (0.0, state_count as f64);
    for ties in 0..state_count.min(hyperplane_count + 1) {
        vertex_count += term;
        let extensions = (state_count - ties - 1) as f64 * (hyperplane_count - ties) as f64;
        term *= extensions / (2 * (ties + 2) * (ties + 1)) as f64;
        term = term.min(1e100);
    }
    vertex_count * (0.3 + (state_count * (hyperplane_count + 20)) as f64 / 1000.0)
}

//! The candidate posteriors under a response model, with each type's action at each.
//!
//! Against approximate receivers the vertex enumeration runs on an auxiliary game whose
//! best-response regions refine the regions in which the approximate responses are constant.

use rayon::prelude::*;

use super::{Game, Posteriors, Response, enumerate_posteriors};
use crate::numeric::exact::IBig;
use crate::payoffs::Payoffs;
use crate::{Error, Rational, Result, TaskContext};

/// Upper bound on the number of receiver payoffs in the auxiliary game.
const MAX_AUXILIARY_PAYOFFS: f64 = 2e7;

/// The vertices of regions in which every type's response is constant. Pure beliefs come first.
#[derive(Clone, Debug)]
pub struct Candidates {
    /// The game that `vertices` was enumerated for: the original game or the auxiliary one.
    region_game: Game,
    vertices: Posteriors,
    /// Row-major `[posterior][type]`.
    actions: Vec<u32>,
}

impl Candidates {
    /// Enumerates the candidates, subject to `limit` as in [`enumerate_posteriors`].
    ///
    /// No finite set suffices for [`Response::Logit`], which gets those of [`Response::Exact`].
    pub fn new(
        game: &Game,
        response: &Response,
        limit: Option<usize>,
        task: &TaskContext,
    ) -> Result<Self> {
        let Response::Approximate { margin } = response else {
            let mut vertices = enumerate_posteriors(game, limit, task)?;
            let actions = std::mem::take(&mut vertices.actions);
            return Ok(Self { region_game: game.clone(), vertices, actions });
        };
        let region_game = build_auxiliary_game(game, margin)?;
        let mut vertices = enumerate_posteriors(&region_game, limit, task)?;
        // These describe the auxiliary game's many types, and take most of the memory.
        (vertices.actions, vertices.payoffs) = (Vec::new(), Vec::new());
        let mut actions = vec![0; vertices.len() * game.type_count()];
        actions.par_chunks_mut(game.type_count()).enumerate().try_for_each(|(index, row)| {
            let selected =
                response.select_actions(game, &vertices.compute_mass(&region_game, index));
            row.iter_mut().zip(selected).for_each(|(entry, action)| *entry = action as u32);
            task.report_items(1)
        })?;
        Ok(Self { region_game, vertices, actions })
    }

    /// Returns the same posteriors with the row-major `[posterior][type]` matrix `actions`.
    pub(super) fn with_actions(&self, actions: Vec<u32>) -> Self {
        Self { actions, region_game: self.region_game.clone(), vertices: self.vertices.clone() }
    }

    /// The number of posteriors.
    pub fn len(&self) -> usize {
        self.vertices.len()
    }

    /// Always false, since the pure beliefs are candidates.
    pub fn is_empty(&self) -> bool {
        self.vertices.is_empty()
    }

    /// The probabilities, as a row-major `[posterior][state]` matrix.
    pub fn beliefs(&self) -> &[f64] {
        &self.vertices.beliefs
    }

    /// The probability of each state under posterior `index`.
    pub fn belief(&self, index: usize) -> &[f64] {
        self.vertices.belief(index)
    }

    /// Computes the coprime integers that are proportional to posterior `index`.
    pub fn compute_mass(&self, index: usize) -> Vec<IBig> {
        self.vertices.compute_mass(&self.region_game, index)
    }

    /// Each type's action at posterior `index`, under the response passed to [`Self::new`].
    pub fn actions(&self, index: usize) -> &[u32] {
        let type_count = self.actions.len() / self.len();
        &self.actions[index * type_count..][..type_count]
    }
}

/// Yields the pairs of actions of which neither weakly dominates the other for `sender`.
fn find_incomparable_pairs(sender: &Payoffs) -> impl Iterator<Item = (usize, usize)> {
    let is_ever_better = |a, b| sender.reduced(a).iter().zip(sender.reduced(b)).any(|(a, b)| a > b);
    let pairs = (0..sender.action_count()).flat_map(|a| (0..a).map(move |b| (a, b)));
    pairs.filter(move |&(a, b)| is_ever_better(a, b) && is_ever_better(b, a))
}

/// Builds a game in which some best response changes wherever an approximate response changes.
///
/// An action's loss is below `margin` if and only if it is the unique best response after `margin`
/// is added to its payoffs. The game therefore has one type for each receiver and such action, and
/// one type for each incomparable pair of actions, which ranks the pair as the sender does.
fn build_auxiliary_game(game: &Game, margin: &Rational) -> Result<Game> {
    let (action_count, state_count) = (game.action_count(), game.state_count());
    let max_type_count = (MAX_AUXILIARY_PAYOFFS / (action_count * state_count) as f64) as usize;
    let bonus_type_count = game.type_count() * action_count;
    let max_pair_count = if bonus_type_count <= max_type_count { max_type_count } else { 0 };
    let pairs: Vec<_> = find_incomparable_pairs(&game.sender).take(max_pair_count).collect();
    if bonus_type_count + pairs.len() > max_type_count {
        return Err(Error::Limit(format!(
            "{action_count} actions are too many to enumerate an approximate receiver's \
             posteriors; use `solve` with method=\"direct\""
        )));
    }
    let build_row = |payoffs: &Payoffs, action, bonus: &Rational| -> Vec<_> {
        payoffs.reduced(action).iter().map(|payoff| bonus + payoff).collect()
    };
    let (mut tables, zero) = (Vec::new(), Rational::ZERO);
    for receiver in &game.receivers {
        let reduced_margin = margin / receiver.reduced_unit();
        tables.extend((0..action_count).map(|bonus_action| {
            let bonus = |action| if action == bonus_action { &reduced_margin } else { &zero };
            (0..action_count).map(|action| build_row(receiver, action, bonus(action))).collect()
        }));
    }
    tables.extend(pairs.into_iter().map(|(first, second)| {
        let actions = (0..action_count).map(|row| if row == 0 { first } else { second });
        actions.map(|action| build_row(&game.sender, action, &zero)).collect()
    }));
    Game::new(game.prior().to_vec(), vec![vec![zero; state_count]; action_count], tables)
}

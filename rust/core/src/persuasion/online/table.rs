//! A game's candidate posteriors, best responses and rescaled payoffs, in floating point.

use std::sync::{Arc, OnceLock};

use dashu_base::Abs;

use crate::numeric::exact::{IBig, to_float};
use crate::numeric::math::dot;
use crate::persuasion::solvers::enumerate_profiles;
use crate::persuasion::{Candidates, Game, Response};
use crate::{Error, Rational, Result, TaskContext};

/// Two beliefs are equal up to rounding if they differ by less than this in every state.
const BELIEF_TOLERANCE: f64 = 1e-9;
/// Rescaled payoffs are clamped to this magnitude, so that their products stay finite.
const MAX_PAYOFF: f64 = 1e150;
/// A smaller range of payoffs is treated as zero, and is not rescaled.
const MIN_PAYOFF_RANGE: f64 = 1e-150;
/// [`PosteriorTable::new_compact`] lists up to this many posteriors without trying profiles.
const MAX_COMPACT_POSTERIOR_COUNT: usize = 10_000;

/// What a table enumerates. Each item is a *cell*, in which the types' actions are constant.
#[derive(Clone, Debug)]
enum Cells {
    /// Every candidate posterior.
    Posteriors(Arc<Candidates>),
    /// Action profiles, indexed by profile and then by type. The only posteriors are point masses.
    Profiles(Arc<[u32]>),
}

/// Posteriors, with the best response of each type and the sender's payoff against each type.
///
/// Payoffs are rescaled. In each state, the maximum payoff over the actions that are a best
/// response somewhere is subtracted exactly, because no scheme affects that term. The payoffs at
/// the candidate posteriors are then scaled to span an interval of length 1.
#[derive(Clone, Debug)]
pub struct PosteriorTable {
    /// The game.
    pub game: Arc<Game>,
    /// The response model under which the candidates and best responses were computed.
    pub response: Response,
    cells: Cells,
    /// The sender's rescaled payoffs, indexed by action and then by state.
    action_payoffs: Vec<f64>,
    /// Indexed by posterior and then by state.
    beliefs: Vec<f64>,
    /// Indexed by posterior and then by type, as is `payoffs`.
    actions: Vec<u32>,
    payoffs: Vec<f64>,
    reaches: Vec<f64>,
    min_payoff: f64,
    /// A scheme's rescaled payoff x is `offset + exact_scale × float_scale × x` in game units.
    offset: Rational,
    exact_scale: Rational,
    float_scale: f64,
    /// Each posterior's [`compute_search_key`] and index, sorted by key.
    search_index: OnceLock<Vec<(f64, u32)>>,
}

impl PosteriorTable {
    /// Enumerates the candidate posteriors for `response`. More than `limit` is an error.
    pub fn new(
        game: Arc<Game>,
        response: &Response,
        limit: Option<usize>,
        task: &TaskContext,
    ) -> Result<Self> {
        let candidates = Arc::new(Candidates::new(&game, response, limit, task)?);
        let actions: Vec<u32> =
            (0..candidates.len()).flat_map(|index| candidates.actions(index)).copied().collect();
        let beliefs = candidates.beliefs().to_vec();
        Ok(Self::from_cells(game, response, Cells::Posteriors(candidates), beliefs, actions))
    }

    /// A table for exact receivers that enumerates either the posteriors or, if they are many, the
    /// action profiles. More than `limit` of both is an error.
    pub fn new_compact(game: Arc<Game>, limit: Option<usize>, task: &TaskContext) -> Result<Self> {
        let list_posteriors = |limit| Self::new(game.clone(), &Response::Exact, limit, task);
        let list_profiles = |must_be_faster| {
            let table = Self::from_profiles(&game, must_be_faster, task)?;
            Result::Ok(table.filter(|table| table.cell_count() <= limit.unwrap_or(usize::MAX)))
        };
        match list_posteriors(Some(MAX_COMPACT_POSTERIOR_COUNT.min(limit.unwrap_or(usize::MAX)))) {
            Err(Error::Limit(_)) => {}
            result => return result,
        }
        match list_profiles(true)?.map_or_else(|| list_posteriors(limit), Ok) {
            Err(error @ Error::Limit(_)) => list_profiles(false)?.ok_or(error),
            result => result,
        }
    }

    /// A table of the same kind for exact receivers in `game`, which has the same shape.
    pub(super) fn rebuild_for_game(&self, game: Arc<Game>, task: &TaskContext) -> Result<Self> {
        if self.is_complete() {
            let limit = MAX_COMPACT_POSTERIOR_COUNT + 2 * self.posterior_count();
            return Self::new(game, &Response::Exact, Some(limit), task);
        }
        Self::from_profiles(&game, false, task)?
            .ok_or_else(|| Error::Limit("the game has too many action profiles".into()))
    }

    fn from_profiles(
        game: &Arc<Game>,
        must_be_faster: bool,
        task: &TaskContext,
    ) -> Result<Option<Self>> {
        let Some(profiles) = enumerate_profiles(game, must_be_faster, task)? else {
            return Ok(None);
        };
        let cells =
            Cells::Profiles(profiles.iter().flatten().map(|&action| action as u32).collect());
        let (mut beliefs, mut actions) = (Vec::new(), Vec::new());
        for state in 0..game.state_count() {
            beliefs.extend((0..game.state_count()).map(|other| f64::from(other == state)));
            let find_action =
                |type_index| game.find_full_information_response(type_index, state) as u32;
            actions.extend((0..game.type_count()).map(find_action));
        }
        Ok(Some(Self::from_cells(game.clone(), &Response::Exact, cells, beliefs, actions)))
    }

    fn from_cells(
        game: Arc<Game>,
        response: &Response,
        cells: Cells,
        beliefs: Vec<f64>,
        actions: Vec<u32>,
    ) -> Self {
        let mut is_used = vec![false; game.action_count()];
        let cell_actions =
            if let Cells::Profiles(profiles) = &cells { &profiles[..] } else { &actions };
        cell_actions.iter().for_each(|&action| is_used[action as usize] = true);
        let rows: Vec<_> =
            (0..is_used.len()).map(|action| game.exact_sender_payoffs(action)).collect();
        let used_rows: Vec<_> =
            rows.iter().zip(&is_used).filter_map(|(row, is_used)| is_used.then_some(row)).collect();
        let state_maxima: Vec<&Rational> = (0..game.state_count())
            .filter_map(|state| used_rows.iter().map(|row| &row[state]).max())
            .collect();
        let shift_row = |row: &[Rational]| -> Vec<Rational> {
            let entries = row.iter().zip(&state_maxima).zip(game.prior());
            let shift = |((payoff, maximum), prior): ((&Rational, &&Rational), &Rational)| {
                if prior.is_zero() { Rational::ZERO } else { payoff - *maximum }
            };
            entries.map(shift).collect()
        };
        let max_magnitude = used_rows.iter().flat_map(|row| shift_row(row)).map(Abs::abs).max();
        let exact_scale = max_magnitude.filter(|scale| !scale.is_zero()).unwrap_or(Rational::ONE);
        let rescale =
            |payoff: Rational| to_float(&(payoff / &exact_scale)).clamp(-MAX_PAYOFF, MAX_PAYOFF);
        let offsets =
            state_maxima.iter().zip(game.prior()).map(|(maximum, prior)| *maximum * prior);
        let mut table = Self {
            action_payoffs: rows.iter().flat_map(|row| shift_row(row)).map(rescale).collect(),
            offset: offsets.fold(Rational::ZERO, |sum, term| sum + term),
            beliefs,
            response: response.clone(),
            search_index: OnceLock::new(),
            payoffs: Vec::new(),
            reaches: Vec::new(),
            min_payoff: 0.0,
            exact_scale,
            float_scale: 1.0,
            actions,
            cells,
            game: game.clone(),
        };
        table.compute_payoffs_and_reaches();
        // Without the list of posteriors, the payoffs are only known to lie in [−1, 0].
        if table.is_complete() {
            table.normalize_payoff_range()
        } else {
            table.min_payoff = -1.0
        }
        table
    }

    /// A table for the same game and payoff scale with other `beliefs` and best responses.
    pub(super) fn with_posteriors(&self, beliefs: Vec<f64>, actions: Vec<u32>) -> Self {
        let mut table = Self {
            game: self.game.clone(),
            response: self.response.clone(),
            cells: self.cells.clone(),
            action_payoffs: self.action_payoffs.clone(),
            offset: self.offset.clone(),
            exact_scale: self.exact_scale.clone(),
            search_index: OnceLock::new(),
            payoffs: Vec::new(),
            reaches: Vec::new(),
            beliefs,
            actions,
            ..*self
        };
        table.compute_payoffs_and_reaches();
        table
    }

    /// A copy in which each of `posteriors` pays [`Self::min_payoff`] against every type.
    pub(super) fn with_min_payoff_at(&self, posteriors: &[u32]) -> Self {
        let (mut table, type_count) = (self.clone(), self.type_count());
        for &posterior in posteriors {
            table.payoffs[posterior as usize * type_count..][..type_count].fill(self.min_payoff);
        }
        table
    }

    /// A posterior that no scheme can induce is assigned `min_payoff`.
    fn compute_payoffs_and_reaches(&mut self) {
        let (state_count, type_count) = (self.state_count(), self.type_count());
        self.reaches.clear();
        self.payoffs.clear();
        for (belief, actions) in
            self.beliefs.chunks_exact(state_count).zip(self.actions.chunks_exact(type_count))
        {
            let reach = self.compute_reach(belief);
            self.payoffs.extend(actions.iter().map(|&action| match reach > 0.0 {
                true => dot(belief, &self.action_payoffs[action as usize * state_count..]),
                false => self.min_payoff,
            }));
            self.reaches.push(reach);
        }
    }

    /// Scales the payoffs at the inducible posteriors to span an interval of length 1.
    fn normalize_payoff_range(&mut self) {
        let payoffs = self.inducible_posteriors().flat_map(|posterior| self.payoffs(posterior));
        let (min, max) =
            payoffs.fold((0.0, -1.0), |(min, max), payoff| (payoff.min(min), payoff.max(max)));
        let range = if max - min > MIN_PAYOFF_RANGE { max - min } else { 1.0 };
        self.action_payoffs.iter_mut().for_each(|payoff| *payoff /= range);
        (self.min_payoff, self.float_scale) = (min / range, range);
        self.compute_payoffs_and_reaches();
    }

    /// Whether the table lists every candidate posterior, rather than only the point masses.
    pub fn is_complete(&self) -> bool {
        matches!(self.cells, Cells::Posteriors(_))
    }

    /// The number of candidate posteriors in a complete table, and otherwise of action profiles.
    pub(super) fn cell_count(&self) -> usize {
        match &self.cells {
            Cells::Posteriors(candidates) => candidates.len(),
            Cells::Profiles(profiles) => profiles.len() / self.type_count(),
        }
    }

    /// The action of each type in `cell`.
    pub(super) fn cell_actions(&self, cell: usize) -> &[u32] {
        match &self.cells {
            Cells::Posteriors(candidates) => candidates.actions(cell),
            Cells::Profiles(profiles) => &profiles[cell * self.type_count()..][..self.type_count()],
        }
    }

    /// The number of posteriors.
    pub fn posterior_count(&self) -> usize {
        self.reaches.len()
    }

    /// The number of states.
    pub fn state_count(&self) -> usize {
        self.game.state_count()
    }

    /// The number of receiver types.
    pub fn type_count(&self) -> usize {
        self.game.type_count()
    }

    /// The number of actions.
    pub fn action_count(&self) -> usize {
        self.game.action_count()
    }

    /// The prior probability of each state.
    pub fn prior(&self) -> &[f64] {
        self.game.float_prior()
    }

    /// The beliefs, indexed by posterior and then by state. For each state s, candidate
    /// posterior s is the point mass on s.
    pub fn beliefs(&self) -> &[f64] {
        &self.beliefs
    }

    /// The probability of each state under `posterior`.
    pub fn belief(&self, posterior: u32) -> &[f64] {
        &self.beliefs[posterior as usize * self.state_count()..][..self.state_count()]
    }

    /// The smallest integers proportional to the candidate `posterior`.
    pub fn compute_mass(&self, posterior: u32) -> Vec<IBig> {
        match &self.cells {
            Cells::Posteriors(candidates) => candidates.compute_mass(posterior as usize),
            Cells::Profiles(_) => (0..self.state_count() as u32)
                .map(|state| u8::from(state == posterior).into())
                .collect(),
        }
    }

    /// The best response of each type at `posterior`.
    pub fn actions(&self, posterior: u32) -> &[u32] {
        &self.actions[posterior as usize * self.type_count()..][..self.type_count()]
    }

    /// The sender's rescaled payoff against each type at `posterior`.
    pub fn payoffs(&self, posterior: u32) -> &[f64] {
        &self.payoffs[posterior as usize * self.type_count()..][..self.type_count()]
    }

    /// The rescaled payoffs, indexed by type and then by posterior.
    pub(super) fn transpose_payoffs(&self) -> Vec<f64> {
        let type_count = self.type_count();
        let columns =
            (0..type_count).map(|index| self.payoffs.iter().skip(index).step_by(type_count));
        columns.flatten().copied().collect()
    }

    /// The sender's rescaled payoff at `posterior` from `action`, best response or not.
    pub fn compute_action_payoff(&self, posterior: u32, action: usize) -> f64 {
        dot(self.belief(posterior), self.action_payoffs(action))
    }

    /// The sender's rescaled payoff from `action` in each state.
    pub(super) fn action_payoffs(&self, action: usize) -> &[f64] {
        &self.action_payoffs[action * self.state_count()..][..self.state_count()]
    }

    /// The sender's rescaled payoff from every action in every state with positive prior probability.
    pub(super) fn list_possible_payoffs(&self) -> impl Iterator<Item = f64> {
        let entries = self.action_payoffs.iter().zip(self.prior().iter().cycle());
        entries.filter(|(_, prior)| **prior > 0.0).map(|(payoff, _)| *payoff)
    }

    /// The minimum rescaled payoff at a candidate posterior. The maximum is at most 1 greater.
    pub fn min_payoff(&self) -> f64 {
        self.min_payoff
    }

    /// The maximum probability with which a scheme can induce `posterior`.
    pub fn reach(&self, posterior: u32) -> f64 {
        self.reaches[posterior as usize]
    }

    /// The maximum probability with which a scheme can induce `belief`.
    pub(super) fn compute_reach(&self, belief: &[f64]) -> f64 {
        let support = self.prior().iter().zip(belief).filter(|(_, belief)| **belief > 0.0);
        support.fold(1.0, |reach: f64, (prior, belief)| reach.min(prior / belief))
    }

    /// The indices of all posteriors.
    pub(super) fn posteriors(&self) -> impl Iterator<Item = u32> + use<> {
        0..self.posterior_count() as u32
    }

    /// The posteriors with positive reach.
    pub(super) fn inducible_posteriors(&self) -> impl Iterator<Item = u32> {
        self.posteriors().filter(|&posterior| self.reach(posterior) > 0.0)
    }

    /// The states with positive prior probability.
    pub(super) fn prior_support(&self) -> impl Iterator<Item = usize> {
        (0..self.state_count()).filter(|&state| self.prior()[state] > 0.0)
    }

    /// The posterior nearest to `belief` in the maximum norm, if they are equal up to rounding.
    pub fn find_posterior(&self, belief: &[f64]) -> Option<u32> {
        let search_index = self.search_index.get_or_init(|| {
            let create_entry = |posterior| (compute_search_key(self.belief(posterior)), posterior);
            let mut entries: Vec<_> = self.posteriors().map(create_entry).collect();
            entries.sort_by(|(left, _), (right, _)| left.total_cmp(right));
            entries
        });
        let (target, radius) = (compute_search_key(belief), BELIEF_TOLERANCE * belief.len() as f64);
        let start = search_index.partition_point(|&(key, _)| key < target - radius);
        let neighbors =
            search_index[start..].iter().take_while(|&&(key, _)| key <= target + radius);
        let compute_distance = |posterior| {
            let differences = self.belief(posterior).iter().zip(belief).map(|(a, b)| (a - b).abs());
            differences.fold(0.0, f64::max)
        };
        let (posterior, distance) = neighbors
            .map(|&(_, posterior)| (posterior, compute_distance(posterior)))
            .min_by(|(_, left), (_, right)| left.total_cmp(right))?;
        (belief.len() == self.state_count() && distance < BELIEF_TOLERANCE).then_some(posterior)
    }

    /// Converts the rescaled `payoff` of a scheme to game units.
    pub fn unscale_payoff(&self, payoff: f64) -> f64 {
        to_float(&self.offset) + self.unscale_difference(payoff)
    }

    /// Converts a `difference` of rescaled payoffs to game units.
    pub fn unscale_difference(&self, difference: f64) -> f64 {
        self.float_scale * to_float(&self.exact_scale) * difference
    }

    /// Converts the `payoff` of a scheme from game units to this table's scale.
    pub(super) fn rescale_payoff(&self, payoff: &Rational) -> f64 {
        let scaled = to_float(&((payoff - &self.offset) / &self.exact_scale));
        scaled.clamp(-MAX_PAYOFF, MAX_PAYOFF) / self.float_scale
    }

    /// Converts the `payoff` of a scheme from the scale of `source` to this table's scale.
    pub(super) fn convert_payoff(&self, source: &Self, payoff: f64) -> f64 {
        let ratio = to_float(&(&source.exact_scale / &self.exact_scale)).min(MAX_PAYOFF);
        self.rescale_payoff(&source.offset) + ratio * source.float_scale / self.float_scale * payoff
    }
}

/// Projects `belief` onto a direction with irrational coordinates, so that few keys collide.
fn compute_search_key(belief: &[f64]) -> f64 {
    let direction = (1..).map(|state| (f64::from(state) * std::f64::consts::SQRT_2).fract());
    belief.iter().zip(direction).map(|(probability, coordinate)| probability * coordinate).sum()
}

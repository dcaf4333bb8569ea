//! Finite grids that stand in for real actions, and their local refinement.
//!
//! Only the actions that a mechanism *uses* are restricted to the grid. Obedience is the receiver's
//! first-order condition, which rules out every real deviation because the loss is convex. So a
//! solution on a grid is feasible with real actions, and the grid's ties cannot inflate its value.

use std::collections::BTreeSet;
use std::iter::zip;

use dashu_base::Abs;

use super::Protocol;
use crate::cheap_talk::Game;
use crate::cheap_talk::equilibrium::{EquilibriumSearch, MessageNoise, Objective};
use crate::cheap_talk::game::Distance;
use crate::numeric::exact::{IBig, clear_denominators, ratio};
use crate::{Rational, Result, TaskContext};

/// The first grid has two steps for each gap between states, and at least this many. A linear program
/// would be slow with over twice as many, and then starts with this number.
const MIN_STEP_COUNT: usize = 16;
/// The number of bisections of the states' range that locate an irrational best response.
const BISECTION_COUNT: usize = 32;
/// The work allowed for the equilibrium whose actions join the grid.
const MAX_SEARCH_WORK: u64 = 3_000_000;

/// The grids for one game with real actions.
pub(super) struct Grid<'a> {
    game: &'a Game,
    /// The loss whose exponent is lower by one. Its power is proportional to the marginal loss.
    marginal_loss: Distance,
    states: Vec<Rational>,
    /// The actions that every refinement keeps.
    pub base: BTreeSet<Rational>,
    /// Best responses that were rounded down, by less than `resolution`.
    rounded_responses: BTreeSet<Rational>,
    resolution: Rational,
    /// The distance from a used action to its nearest neighbours.
    step: Rational,
}

impl<'a> Grid<'a> {
    /// The first grid: evenly spaced actions, and those of babbling and of the best equilibrium. For
    /// delegation it reaches beyond the states by twice the largest bias, or at most their range.
    pub fn new(
        game: &'a Game,
        distance: &Distance,
        protocol: Protocol,
        task: &TaskContext,
    ) -> Result<Self> {
        let (states, span) =
            (Vec::from_iter(game.state_values().iter()), game.state_values().span());
        let half_gap_count = 2 * (states.len() - 1);
        let is_fine = protocol == Protocol::Delegation || half_gap_count <= 2 * MIN_STEP_COUNT;
        let step_count = MIN_STEP_COUNT.next_multiple_of(if is_fine { half_gap_count } else { 1 });
        let step_count = step_count as isize;
        let step = &span * ratio(1, step_count);
        let max_bias = distance.biases.iter().map(|bias| bias.clone().abs()).max();
        let extension =
            max_bias.filter(|_| !protocol.is_mediation()).unwrap_or_default() * Rational::from(2);
        let extra_count = isize::try_from((extension / &step).ceil()).unwrap_or(step_count);
        let extra_count = extra_count.min(step_count);
        let indices = -extra_count..=step_count + extra_count;
        let mut base: BTreeSet<_> =
            indices.map(|index| &states[0] + &step * Rational::from(index)).collect();
        if distance.exponent.is_one() {
            // Both payoffs are linear between the states and the sender's ideal actions.
            let ideals = states.iter().enumerate().map(|(state, x)| x + distance.bias(state));
            let range = &states[0]..=&states[states.len() - 1];
            base.extend(ideals.filter(|ideal| range.contains(&ideal)));
        }
        if is_fine || distance.exponent.is_one() {
            base.extend(states.iter().cloned());
        }
        let exponent = &distance.exponent - Rational::ONE;
        let mut grid = Self {
            game,
            marginal_loss: Distance { exponent, ..distance.clone() },
            states,
            base,
            rounded_responses: BTreeSet::new(),
            resolution: span * ratio(1, 1u64 << BISECTION_COUNT),
            step,
        };
        if !distance.exponent.is_one() {
            for pool in list_pools(game, protocol).iter().filter(|pool| !pool.is_empty()) {
                grid.add_best_response(pool, task)?;
            }
        }
        Ok(grid)
    }

    /// Halves the step, and returns the base with the `used` actions and their new neighbours.
    pub fn refine(&mut self, used: &[Rational]) -> BTreeSet<Rational> {
        self.step *= ratio(1, 2);
        let step = &self.step;
        let neighbours =
            used.iter().flat_map(|action| [action - step, action.clone(), action + step]);
        neighbours.chain(self.base.iter().cloned()).collect()
    }

    /// The receiver's marginal gain by state from raising `action`, and from lowering it.
    pub fn compute_marginal_gains(&self, action: &Rational) -> [Vec<IBig>; 2] {
        let upper = match self.rounded_responses.contains(action) {
            true => action + &self.resolution,
            false => action.clone(),
        };
        let raising = self.states.iter().map(|state| self.compute_gain(state - &upper));
        let lowering = self.states.iter().map(|state| self.compute_gain(action - state));
        [Vec::from_iter(raising), Vec::from_iter(lowering)].map(|row| clear_denominators(&row).0)
    }

    /// The marginal gain from moving toward a state that lies `offset` ahead.
    fn compute_gain(&self, offset: Rational) -> Rational {
        let is_ahead = offset > Rational::ZERO;
        let magnitude = self.marginal_loss.power(offset);
        if is_ahead { magnitude } else { -magnitude }
    }

    /// Adds the receiver's best response to the states `pool`.
    fn add_best_response(&mut self, pool: &[usize], task: &TaskContext) -> Result<()> {
        let compute_expectation = |get_value: &dyn Fn(&Rational) -> Rational| {
            let terms = pool.iter().map(|&s| &self.game.prior()[s] * get_value(&self.states[s]));
            terms.fold(Rational::ZERO, |sum, term| sum + term)
        };
        if self.game.is_quadratic() || pool.len() == 1 {
            let mean =
                compute_expectation(&Rational::clone) / compute_expectation(&|_| Rational::ONE);
            self.base.insert(mean);
            return Ok(());
        }
        let mut action = self.states[0].clone();
        for bit in (0..BISECTION_COUNT).rev() {
            task.check_cancelled()?;
            let next = &action + &self.resolution * Rational::from(1u64 << bit);
            if compute_expectation(&|state| self.compute_gain(state - &next)) >= Rational::ZERO {
                action = next;
            }
        }
        self.rounded_responses.insert(action.clone());
        self.base.insert(action);
        Ok(())
    }
}

/// The whole support, and the pools of the best pure equilibrium if it is found within the limit.
fn list_pools(game: &Game, protocol: Protocol) -> Vec<Vec<usize>> {
    let objective = match protocol {
        Protocol::MediationForSender => Objective::SenderPayoff,
        _ => Objective::ReceiverPayoff,
    };
    let noise = &MessageNoise::with_default_off_path(Rational::ZERO);
    let search = EquilibriumSearch { game, noise, limit: MAX_SEARCH_WORK };
    let mut pools = vec![Vec::new(); game.message_count()];
    if let Ok(Some(best)) = search.find_best(objective, false, &TaskContext::default()) {
        for (state, (message, weight)) in zip(best.pooling.policy, game.prior()).enumerate() {
            pools[message as usize].extend((!weight.is_zero()).then_some(state));
        }
    }
    pools.push(game.support());
    pools
}

//! The sender's pools, the Bayesian receiver's actions and the sender's payoffs, for the lanes of
//! one vector.

use std::array::from_fn;

use fearless_simd::{f64x8, prelude::*};

use super::{MAX_DIMENSION, PerLane};
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::game::float::{FloatGame, compute_lying_cost, compute_quadratic_payoff};
use crate::cheap_talk::pools::{PartitionHistory, Pool, PoolTracker, Switch};
use crate::cheap_talk::response::{MeanFormula, PosteriorMean};
use crate::numeric::row::{CHUNK_SIZE, gather_floats, gather_pairs};

/// Any byte is a valid index, and the padding spreads the lanes over the cache sets.
type PerMessage<T> = [T; MAX_DIMENSION + 2 * CHUNK_SIZE];

#[repr(C, align(64))]
pub(super) struct RewardModel {
    /// The sender's current exploration rates.
    pub noises: PerLane<f64>,
    loss_scales: PerLane<f64>,
    best_payoffs: PerLane<f64>,
    lying_costs: PerLane<f64>,
    /// The fields of [`MeanFormula`] that depend on ε.
    noise_denominators: PerLane<f64>,
    rounders: PerLane<f64>,
    /// The receiver's actions, until a decay starts.
    actions: PerLane<PerMessage<f64>>,
    /// The formula of `actions`.
    posterior_means: PerLane<PosteriorMean>,
    pools: PerLane<PerMessage<Pool>>,
    /// A copy of [`PoolTracker::singletons`].
    singletons: [Pool; MAX_DIMENSION + 1],
    pub histories: PerLane<PartitionHistory>,
    /// The lanes share its fields that do not depend on ε.
    formula: MeanFormula<f64>,
    state_values: [f64; MAX_DIMENSION],
    message_values: [f64; MAX_DIMENSION],
    /// Whether the noise of any lane has started to decay.
    pub is_decaying: bool,
    has_lying_cost: bool,
    has_scaled_loss: bool,
}

impl RewardModel {
    /// A model without lanes. `game` has the states, the messages and the prior of all lanes.
    pub fn new(game: &FloatGame) -> Self {
        let (last_state, last_message) = (game.state_count - 1, game.message_count - 1);
        Self {
            noises: [0.0; _],
            loss_scales: [0.0; _],
            best_payoffs: [0.0; _],
            lying_costs: [0.0; _],
            noise_denominators: [1.0; _],
            rounders: [0.0; _],
            actions: [[0.0; _]; _],
            posterior_means: Default::default(),
            pools: [[Pool::default(); _]; _],
            singletons: [Pool::default(); _],
            histories: Default::default(),
            formula: game.responder.mean_formula,
            state_values: from_fn(|state| game.state_value(state.min(last_state))),
            message_values: from_fn(|message| game.message_value(message.min(last_message))),
            is_decaying: false,
            has_lying_cost: false,
            has_scaled_loss: false,
        }
    }

    /// Loads the only run of `tracker` into `lane`.
    pub fn load_lane(&mut self, lane: usize, game: &FloatGame, noise: f64, tracker: &PoolTracker) {
        let (pools, mean) = (tracker.pools(0), game.responder.posterior_mean(noise));
        self.noises[lane] = noise;
        self.loss_scales[lane] = game.loss_scale();
        self.best_payoffs[lane] = game.payoff_scale(PlayerId::Sender).0;
        self.lying_costs[lane] = game.lying_cost;
        self.noise_denominators[lane] = game.responder.mean_formula.noise_denominator;
        self.rounders[lane] = game.responder.mean_formula.rounder;
        self.pools[lane][..pools.len()].copy_from_slice(pools);
        self.singletons[..tracker.singletons.len()].copy_from_slice(&tracker.singletons);
        self.histories[lane] = tracker.histories[0];
        for (action, pool) in self.actions[lane].iter_mut().zip(pools) {
            *action = mean.evaluate(pool.sums);
        }
        self.posterior_means[lane] = mean;
        self.has_lying_cost |= game.lying_cost != 0.0;
        self.has_scaled_loss |= (self.loss_scales[lane], self.best_payoffs[lane]) != (1.0, 0.0);
    }

    /// Whether in every lane the noise is constant and the payoff is minus the squared error.
    #[inline(always)]
    pub fn is_basic(&self) -> bool {
        !(self.is_decaying | self.has_lying_cost | self.has_scaled_loss)
    }

    /// Applies the `switch` of `state` in `lane` after `period_count` periods. Here and below,
    /// `is_basic` is [`Self::is_basic`] as a constant.
    #[inline(always)]
    pub fn apply_switch(
        &mut self,
        (lane, state): (usize, usize),
        switch: Switch,
        period_count: u64,
        is_basic: bool,
    ) {
        let (member, pools) =
            (self.singletons[switch.get_member_index(state)], &mut self.pools[lane]);
        let sums = self.histories[lane].move_member(pools, member, switch, period_count);
        if is_basic || !self.is_decaying {
            let mean = &self.posterior_means[lane];
            let actions = [mean.evaluate(sums[0]), mean.evaluate(sums[1])];
            [self.actions[lane][switch.from], self.actions[lane][switch.to]] = actions;
        }
    }

    /// The posterior mean at the current noise of each lane.
    #[inline(always)]
    pub fn compute_posterior_mean<S: Simd>(&self, simd: S) -> PosteriorMean<f64x8<S>> {
        let load = |lanes: &PerLane<f64>| f64x8::load_array_ref(simd, lanes);
        let splat = |number: f64| f64x8::splat(simd, number);
        let formula = MeanFormula {
            prior_mean: splat(self.formula.prior_mean),
            span: splat(self.formula.span),
            deviation_scale: splat(self.formula.deviation_scale),
            scale_ratio: splat(self.formula.scale_ratio),
            message_count: splat(self.formula.message_count),
            noise_denominator: load(&self.noise_denominators),
            rounder: load(&self.rounders),
        };
        formula.at_noise(load(&self.noises))
    }

    /// The sender's net payoffs in `state` from the message that `get_message` gives for each lane.
    /// `mean` is [`Self::compute_posterior_mean`], and is read only under decay.
    #[inline(always)]
    pub fn compute_rewards<S: Simd>(
        &self,
        (state, ideal_actions): (usize, f64x8<S>),
        mean: &PosteriorMean<f64x8<S>>,
        is_basic: bool,
        get_message: impl Fn(usize) -> u8,
    ) -> f64x8<S> {
        let simd = ideal_actions.simd;
        let load = |lanes: &PerLane<f64>| f64x8::load_array_ref(simd, lanes);
        let splat = |number: f64| f64x8::splat(simd, number);
        let get_index = |lane| usize::from(get_message(lane));
        let actions = if !is_basic && self.is_decaying {
            mean.evaluate(gather_pairs(simd, |lane| self.pools[lane][get_index(lane)].sums).into())
        } else {
            gather_floats(simd, |lane| self.actions[lane][get_index(lane)])
        };
        if is_basic {
            return compute_quadratic_payoff(actions, ideal_actions, splat(1.0), splat(-0.0));
        }
        let (scales, best_payoffs) = (load(&self.loss_scales), load(&self.best_payoffs));
        let payoffs = compute_quadratic_payoff(actions, ideal_actions, scales, best_payoffs);
        if !self.has_lying_cost {
            return payoffs;
        }
        let message_values = gather_floats(simd, |lane| self.message_values[get_index(lane)]);
        let state_value = splat(self.state_values[state]);
        payoffs - compute_lying_cost(message_values, state_value, load(&self.lying_costs))
    }
}

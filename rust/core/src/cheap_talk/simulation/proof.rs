//! An interval-arithmetic proof that an ε-greedy sender's partition will never change again.
//!
//! While the partition is unchanged, a Bayesian receiver's action after each message stays in a
//! known range, so each value stays between its current position and the payoffs of that range. If
//! in every state the greedy message's interval lies above those of the others, no switch can occur.

use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::AgentState;
use crate::cheap_talk::agents::bayesian::compute_best_response;
use crate::cheap_talk::agents::q_learning::{Exploration, QLearner, compute_target, update_value};
use crate::cheap_talk::agents::strategy::Strategy;
use crate::cheap_talk::backends::PhaseContext;
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::game::float::FloatGame;
use crate::cheap_talk::pools::{PartitionHistory, PoolTracker};
use crate::cheap_talk::random::MIN_EPSILON;
use crate::numeric::math::Real;

/// Below this noise 1 − ε rounds to 1. The noise then enters the posterior mean in one term only,
/// so the rounded mean is monotone in it.
pub(in crate::cheap_talk) const MAX_EXACT_NOISE: f64 = f64::EPSILON / 8.0;

/// The number of periods between attempts, chosen so that an attempt costs little beside them.
pub(in crate::cheap_talk) fn compute_check_interval(game: &FloatGame) -> u64 {
    (16 * (game.state_count * game.message_count) as u64).next_power_of_two().max(8192)
}

/// The sender, if the proof applies: it needs the paper's pair of agents, and no discount.
pub(in crate::cheap_talk) fn get_provable_learner<'a>(
    phase: &TimedPhase<'a>,
) -> Option<&'a QLearner> {
    phase.as_epsilon_greedy_vs_bayesian().filter(|learner| learner.discount == 0.0)
}

/// Whether the partition of `learner`, whose state is `sender`, is provably final.
pub(in crate::cheap_talk) fn is_partition_final(
    context: &PhaseContext,
    learner: &QLearner,
    sender: &AgentState,
) -> bool {
    let Exploration::EpsilonGreedy { epsilon, decay, .. } = learner.exploration else {
        return false;
    };
    let (game, is_sampled) = (&context.game, !context.phase.has_expected_dynamics());
    let has_decay = decay > 0.0 && epsilon > 0.0;
    if has_decay && !game.is_quadratic() {
        return false;
    }
    let noise = sender.decay.map_or(epsilon, |(_, rate)| rate);
    let mut tracker = PoolTracker::new(game);
    tracker.add_run(&sender.greedy, PartitionHistory { last_change: 0, change_count: 0 });
    let (pools, actions) =
        (tracker.pools(0), compute_action_ranges(game, &tracker, noise, has_decay));
    // Once a decaying ε is too small to explore, only greedy values move.
    let is_frozen = has_decay && noise < MIN_EPSILON && is_sampled;
    let (overshoot, min_step) = get_rounding_allowances(learner.alpha, &context.phase);
    let is_state_final = |state: usize| {
        let values = &sender.values[state * game.message_count..][..game.message_count];
        let greedy = sender.greedy[state] as usize;
        let compute_bounds = |message: usize| {
            let payoffs =
                compute_payoff_range(game.ideal_action(state), actions[message], |action| {
                    game.net_payoff(PlayerId::Sender, state, message, action)
                });
            compute_value_bounds(values[message], payoffs, learner.alpha, overshoot, min_step)
        };
        // A singleton may move to an unused message that induces its action: no action changes.
        let is_relabelling = |message: usize| {
            game.has_free_messages()
                && (pools[greedy].size, pools[message].size) == (1, 0)
                && actions[message] == actions[greedy]
        };
        let lower_bound = compute_bounds(greedy)[0];
        let get_upper_bound =
            |message: usize| if is_frozen { values[message] } else { compute_bounds(message)[1] };
        (0..game.message_count).all(|message| {
            message == greedy || get_upper_bound(message) <= lower_bound || is_relabelling(message)
        })
    };
    (0..game.state_count).filter(|&state| game.prior[state] > 0.0).all(is_state_final)
}

/// The range of the receiver's action after each message while the pools are unchanged.
fn compute_action_ranges(
    game: &FloatGame,
    tracker: &PoolTracker,
    noise: f64,
    has_decay: bool,
) -> Vec<[f64; 2]> {
    let off_path = game.compute_off_path_actions(noise);
    let compute_range = |message: usize| {
        let pool = tracker.pools(0)[message];
        let compute_action =
            |noise| compute_best_response(game, Strategy::new(noise, None, tracker, 0), message);
        let current = if pool.size == 0 { off_path[message] } else { compute_action(noise) };
        if !has_decay {
            return [current; 2];
        }
        // The mean is monotone in the noise up to rounding, and that of a centred pool is constant.
        let is_exact = pool.sums[1] == 0.0 || noise < MAX_EXACT_NOISE;
        let slack = if is_exact { 0.0 } else { game.action_rounding_error() };
        compute_action_range(current, compute_action(0.0), slack)
    };
    (0..game.message_count).map(compute_range).collect()
}

/// The `overshoot` and `min_step` of [`compute_value_bounds`] at the learning rate `alpha`.
pub(in crate::cheap_talk) fn get_rounding_allowances(alpha: f64, phase: &TimedPhase) -> (f64, f64) {
    // Rounding can carry a value past its target only if α is almost 1.
    let overshoot = if alpha > 0.999 { 1e-15 } else { 0.0 };
    // Rounding stops a value a few ulps short of its target, which decides exact ties permanently.
    let can_stall = alpha >= 1e-3 && !phase.has_expected_dynamics();
    (overshoot, f64::from(!can_stall))
}

#[inline(always)]
fn sort_pair<T: Real>(a: T, b: T) -> [T; 2] {
    [a.select_if_less(b, a, b), a.select_if_less(b, b, a)]
}

#[inline(always)]
fn find_max_magnitude<T: Real>(a: T, b: T) -> T {
    let [low, high] = sort_pair(a, b);
    sort_pair(-low, high)[1]
}

/// The interval between the `current` action and its `limit` without noise, widened by `slack`.
#[inline(always)]
pub(in crate::cheap_talk) fn compute_action_range<T: Real>(
    current: T,
    limit: T,
    slack: T,
) -> [T; 2] {
    let [low, high] = sort_pair(current, limit);
    [low - slack, high + slack]
}

/// The range over an interval of actions of a payoff that is single-peaked at `ideal`.
#[inline(always)]
pub(in crate::cheap_talk) fn compute_payoff_range<T: Real>(
    ideal: T,
    [low, high]: [T; 2],
    get_payoff: impl Fn(T) -> T,
) -> [T; 2] {
    let peak = sort_pair(sort_pair(ideal, low)[1], high)[0];
    [sort_pair(get_payoff(low), get_payoff(high))[0], get_payoff(peak)]
}

/// The interval in which `value` stays under rewards between `low` and `high`. It is one point if no
/// such reward moves the value, unless `min_step` is positive. `overshoot` is a relative margin.
#[inline(always)]
pub(in crate::cheap_talk) fn compute_value_bounds<T: Real>(
    value: T,
    [low, high]: [T; 2],
    alpha: T,
    overshoot: T,
    min_step: T,
) -> [T; 2] {
    let (down, up) = (update_value(value, low, alpha), update_value(value, high, alpha));
    let step = find_max_magnitude(down - value, up - value) + min_step;
    let (low, high) =
        (sort_pair(compute_target(low), value)[0], sort_pair(compute_target(high), value)[1]);
    let (slack, zero) = (overshoot * find_max_magnitude(low, high), value.broadcast(0.0));
    [zero.select_if_less(step, low - slack, value), zero.select_if_less(step, high + slack, value)]
}

//! Mutual information, expected payoffs and deviation gains of pure and mixed policies.

mod extended;
mod induced;
mod payoffs;
mod policies;

pub(crate) use extended::Evaluation;
pub use extended::{ExtendedMeasures, measure_extended_policies};
pub(crate) use induced::compute_induced_partition;
pub use policies::Policy;
pub(crate) use policies::{Policies, ReceiverPolicies, ReceiverPolicy};

use self::payoffs::MessagePayoffs;
use super::Game;
use super::game::float::{FloatGame, PlayerId};
use crate::numeric::math::ln;
use crate::{Result, TaskContext};

/// Expectations under a sender's policy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Measures {
    /// The mutual information of state and message over the state's entropy, unless that is zero.
    pub information: Option<f64>,
    /// The sender's payoff, net of lying costs.
    pub sender_payoff: f64,
    /// The receiver's payoff.
    pub receiver_payoff: f64,
}

/// What each player would gain from its best deviation, with the other and the noise held fixed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gains {
    /// The sender's gain.
    pub sender: f64,
    /// The receiver's gain.
    pub receiver: f64,
}

/// −p ln p, the contribution of a probability p to an entropy.
pub(super) fn compute_entropy_term(probability: f64) -> f64 {
    if probability > 0.0 { -probability * ln(probability) } else { 0.0 }
}

/// [`compute_entropy_term`] with a one-entry cache: pure policies and flat priors repeat arguments.
fn create_cached_entropy_term() -> impl FnMut(f64) -> f64 {
    let mut cache = (0.0, 0.0);
    move |probability| {
        if probability != cache.0 {
            cache = (probability, compute_entropy_term(probability));
        }
        cache.1
    }
}

fn compute_information(game: &FloatGame, policy: &Policy) -> Option<f64> {
    let entropy: f64 = game.prior.iter().copied().map(create_cached_entropy_term()).sum();
    let (floor, intended) = (policy.noise / game.message_count as f64, 1.0 - policy.noise);
    let (mut marginal_term, mut conditional_term) =
        (create_cached_entropy_term(), create_cached_entropy_term());
    let (floor_term, mut mutual_information) = (compute_entropy_term(floor), 0.0);
    for column in policy.iter_columns(game.message_count) {
        let (mut mass, mut conditional_entropy) = (0.0, floor_term);
        for (state, probability) in column {
            mass += game.prior[state] * probability;
            conditional_entropy +=
                game.prior[state] * (conditional_term(floor + intended * probability) - floor_term);
        }
        mutual_information += marginal_term(floor + intended * mass) - conditional_entropy;
    }
    normalize_information(mutual_information, entropy)
}

/// `mutual_information` over the state's `entropy`, unless that is zero.
fn normalize_information(mutual_information: f64, entropy: f64) -> Option<f64> {
    // Rounding leaves a few ulps where the true value is zero or one.
    let ratio = (mutual_information / entropy).clamp(0.0, 1.0);
    (entropy > 0.0).then(|| (ratio * 1e14).round() / 1e14 + 0.0)
}

fn compute_payoff(
    game: &FloatGame,
    player: PlayerId,
    policy: &Policy,
    response: &ReceiverPolicy,
) -> f64 {
    MessagePayoffs::new(game, player, response).compute_expectation(policy)
}

impl Measures {
    pub(crate) fn compute(game: &FloatGame, policy: &Policy, response: &ReceiverPolicy) -> Self {
        Self {
            information: compute_information(game, policy),
            sender_payoff: compute_payoff(game, PlayerId::Sender, policy, response),
            receiver_payoff: compute_payoff(game, PlayerId::Receiver, policy, response),
        }
    }
}

impl Gains {
    pub(crate) fn compute(
        game: &FloatGame,
        policy: &Policy,
        response: &ReceiverPolicy,
        task: &TaskContext,
    ) -> Result<Self> {
        let payoffs = MessagePayoffs::new(game, PlayerId::Sender, response);
        // Where only the distance from the ideal action matters, the best action is adjacent to it.
        let ranks_by_distance = response.support_size == 1 && game.ranks_by_distance();
        let get_action = |message: usize| response.entries[message].0;
        let mut sorted = Vec::from_iter(0..game.message_count);
        sorted.sort_unstable_by(|&a, &b| get_action(a).total_cmp(&get_action(b)));
        let find_max_payoff = |state| {
            let above =
                sorted.partition_point(|&message| get_action(message) < game.ideal_action(state));
            let adjacent = &sorted[above.saturating_sub(1)..sorted.len().min(above + 1)];
            let candidates = if ranks_by_distance { adjacent } else { &sorted };
            candidates
                .iter()
                .map(|&message| payoffs.get_payoff(state, message))
                .fold(f64::MIN, f64::max)
        };
        let maxima: Vec<f64> = (0..game.state_count).map(find_max_payoff).collect();
        let regrets = policy.entries.iter().map(|&(message, state, probability)| {
            game.prior[state] * probability * (maxima[state] - payoffs.get_payoff(state, message))
        });
        let best_response = ReceiverPolicy::resolve(game, policy, &None, task)?;
        let [best, actual] = [&*best_response, response]
            .map(|response| compute_payoff(game, PlayerId::Receiver, policy, response));
        Ok(Self {
            sender: (1.0 - policy.noise) * regrets.sum::<f64>(),
            receiver: (best - actual).max(0.0),
        })
    }

    /// Whether both gains are within the rounding error of actions that are floats.
    pub(crate) fn are_negligible(&self, game: &FloatGame) -> bool {
        self.sender <= 1e-12 * game.payoff_scale(PlayerId::Sender).1
            && self.receiver <= 1e-12 * game.payoff_scale(PlayerId::Receiver).1
    }
}

/// Measures `policy` against a receiver that best-responds to it. For a game with an extension, use
/// [`measure_extended_policies`].
pub fn measure_policy(
    game: &Game,
    policy: &Policy,
    task: &TaskContext,
) -> Result<(Measures, Gains)> {
    game.validate_no_extension()?;
    policy.validate(game.state_count(), game.message_count())?;
    let game = &FloatGame::new(game);
    let response = ReceiverPolicy::resolve(game, policy, &None, task)?;
    Ok((Measures::compute(game, policy, &response), Gains::compute(game, policy, &response, task)?))
}

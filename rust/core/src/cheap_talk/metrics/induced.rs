//! Groups states by the action that a sender's policy induces, which also describes a mixed policy.

use super::{Policy, ReceiverPolicy};
use crate::cheap_talk::Partition;
use crate::cheap_talk::game::float::FloatGame;

/// The pools of states whose intended messages induce the same action.
///
/// Where actions have values, a state's induced action is the mean one, and a pool spans less than
/// a quarter of the distance between the actions of neighbouring states that separate. Otherwise
/// the induced action is the most likely one.
pub(crate) fn compute_induced_partition(
    game: &FloatGame,
    policy: &Policy,
    response: &ReceiverPolicy,
) -> Partition {
    let actions = response.compute_typical_actions(game);
    let entries = policy.entries.iter().map(|&(message, state, p)| (state, actions[message], p));
    group_by_induced_action(game, &game.prior, entries, policy.noise)
}

/// [`compute_induced_partition`] from `entries`: a state, a typical action, and the probability that
/// the state intends a message that induces it.
pub(super) fn group_by_induced_action(
    game: &FloatGame,
    prior: &[f64],
    entries: impl Iterator<Item = (usize, f64, f64)>,
    noise: f64,
) -> Partition {
    let mut induced = vec![0.0; prior.len()];
    let tolerance = if game.has_action_values() {
        entries.for_each(|(state, action, probability)| induced[state] += probability * action);
        game.action_resolution() * (1.0 - noise) / 4.0
    } else {
        let mut entries: Vec<_> = entries.collect();
        // The actions are indices, whose bits are in the same order.
        entries.sort_by_key(|&(state, action, _)| (state, action.to_bits()));
        let mut max_probabilities = vec![0.0; prior.len()];
        for group in entries.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let ((state, action, _), total) = (group[0], group.iter().map(|entry| entry.2).sum());
            if total > max_probabilities[state] {
                (max_probabilities[state], induced[state]) = (total, action);
            }
        }
        0.0
    };
    let mut states: Vec<_> = (0..prior.len()).filter(|&state| prior[state] > 0.0).collect();
    states.sort_by(|&a, &b| induced[a].total_cmp(&induced[b]));
    let (mut labels, mut first) = (vec![0; prior.len()], states[0]);
    for state in states {
        if induced[state] - induced[first] > tolerance {
            first = state;
        }
        labels[state] = first as u32;
    }
    Partition::from_policy(&labels, prior)
}

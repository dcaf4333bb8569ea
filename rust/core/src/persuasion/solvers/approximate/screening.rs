//! Evaluates a node of the branch-and-bound tree in floating point.
//!
//! Pruning rests on a rigorous [`ConeBound`], and any branching is valid. So rounding affects only
//! which nodes are left for the exact evaluation.

use fearless_simd::Level;

use super::{Constraint, Region, RegionSearch};
use crate::lp::ConeBound;
use crate::numeric::math::dot;

/// Scaled payoffs that differ by less than this are treated as equal.
const TIE_TOLERANCE: f64 = 1e-9;

/// What the floating-point optimum of a node's relaxation suggests.
#[derive(Clone, Copy)]
pub(super) enum Screening {
    /// The relaxation overstates the guarantee against `type_index`, which takes `action`.
    Branch { type_index: usize, action: usize },
    /// Its belief appears to attain the bound.
    Candidate,
}

impl RegionSearch<'_> {
    /// Tightens `bound` for the normalized `costs` of the masses and the guarantees.
    pub(super) fn screen_node(
        &self,
        region: &Region,
        bound: &mut ConeBound,
        costs: &[f64],
        level: Level,
    ) -> Screening {
        let (game, state_count) = (self.game, self.game.state_count());
        let solution = bound.tighten(&self.build_float_matrix(region), costs, level);
        let (belief, guarantees) = solution.split_at(state_count);
        let actions = 0..game.action_count();
        let sender_payoffs: Vec<_> =
            actions.clone().map(|action| dot(game.sender.scaled(action), belief)).collect();
        let (mut screening, mut max_excess) = (Screening::Candidate, TIE_TOLERANCE);
        for (type_index, receiver) in game.receivers.iter().enumerate() {
            let payoffs: Vec<_> =
                actions.clone().map(|action| dot(receiver.scaled(action), belief)).collect();
            let max_payoff = payoffs.iter().copied().fold(0.0, f64::max);
            let max_loss = (self.scaled_margins[type_index] - TIE_TOLERANCE).max(TIE_TOLERANCE);
            for action in actions.clone().filter(|&action| max_payoff - payoffs[action] < max_loss)
            {
                let excess = costs[state_count + type_index]
                    * (guarantees[type_index] - sender_payoffs[action]);
                if excess > max_excess && !region.is_classified(type_index, action) {
                    (screening, max_excess) = (Screening::Branch { type_index, action }, excess);
                }
            }
        }
        screening
    }

    /// The counterpart of [`Self::build_constraints`] in scaled payoffs, as a row-major matrix.
    fn build_float_matrix(&self, region: &Region) -> Vec<f64> {
        let (game, state_count) = (self.game, self.game.state_count());
        let constraints = region.list_constraints(game.action_count(), true);
        let width = state_count + game.type_count();
        let mut matrix = vec![0.0; constraints.len() * width];
        for (row, (type_index, constraint)) in matrix.chunks_exact_mut(width).zip(constraints) {
            let (masses, guarantees) = row.split_at_mut(state_count);
            match constraint {
                Constraint::Gain { action, reference, margin_sign } => {
                    let receiver = &game.receivers[type_index];
                    let offset = f64::from(margin_sign) * self.scaled_margins[type_index];
                    let scale = 1.0 / (1.0 + offset.abs());
                    let pairs = receiver.scaled(action).iter().zip(receiver.scaled(reference));
                    masses
                        .iter_mut()
                        .zip(pairs)
                        .for_each(|(entry, (a, b))| *entry = (a - b + offset) * scale);
                }
                Constraint::Guarantee { actions } => {
                    guarantees[type_index] = 1.0;
                    for action in actions {
                        let pairs = masses.iter_mut().zip(game.sender.scaled(action));
                        pairs.for_each(|(entry, payoff)| *entry = entry.min(-payoff));
                    }
                }
            }
        }
        matrix
    }
}

//! Convergence of mixed policies in the relative Frobenius norm (Condorelli and Furlan).

use serde::{Deserialize, Serialize};

use crate::cheap_talk::metrics::ReceiverPolicy;

/// The number of periods between two comparisons.
pub(super) const CHECK_INTERVAL: u64 = 1000;

/// Both players' policies at one period. They are replaced when the current ones move away.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(in crate::cheap_talk) struct PolicyAnchor {
    pub period: u64,
    policies: [Vec<f64>; 2],
}

impl PolicyAnchor {
    /// Compares the policies at `period` with the anchor. Returns the number of periods for which
    /// both have stayed within `tolerance` of it. `sender` has all its probabilities.
    pub fn update(
        &mut self,
        (sender, receiver): (Vec<f64>, &ReceiverPolicy),
        period: u64,
        tolerance: f64,
    ) -> u64 {
        let is_pure = receiver.support_size == 1;
        let receiver = receiver.entries.iter().map(|&(action, p)| if is_pure { action } else { p });
        let policies = [sender, receiver.collect()];
        let is_close = |(current, anchor): (&Vec<f64>, &Vec<f64>)| {
            let distance: f64 = current.iter().zip(anchor).map(|(a, b)| (a - b) * (a - b)).sum();
            let norm: f64 = anchor.iter().map(|b| b * b).sum();
            current.len() == anchor.len() && distance <= tolerance * tolerance * norm
        };
        if !policies.iter().zip(&self.policies).all(is_close) {
            *self = Self { period, policies };
        }
        period - self.period
    }
}

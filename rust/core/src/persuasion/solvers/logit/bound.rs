//! An upper bound on payoff(x) − duals · x over a subsimplex of beliefs.
//!
//! Each type's payoff is bounded by a linear function, given by its values at the vertices. It is
//! the lower of two: the linear interpolant plus a curvature term, and a convex overestimator.
//! docs/mathematics/persuasion.md derives both.

use std::rc::Rc;

use super::payoff::{Evaluation, LogitPayoff};
use crate::numeric::math::{dot, exp};

/// A node of the branch-and-bound tree.
pub(super) struct Subsimplex {
    pub vertices: Vec<Rc<Evaluation>>,
    pub upper_bound: f64,
    /// The part of `upper_bound` that allows for rounding, which bisection would not reduce.
    pub rounding_error: f64,
    /// The two vertices whose distance contributes most to `upper_bound`.
    pub branching_edge: [usize; 2],
}

/// One type's logits and rewards in a subsimplex, relative to its likeliest action. Sums run over
/// the other actions, each weighted by an upper bound on its probability.
#[derive(Default)]
struct RelativeStatistics {
    /// The row of the likeliest action in the tables of [`LogitPayoff`].
    reference_row: usize,
    /// By edge, the sums of squared changes in `[logit, reward]`.
    squared_changes: Vec<[f64; 2]>,
    /// By vertex, the sum of the relative rewards' positive parts, and their maximum.
    positive_sums: Vec<f64>,
    maxima: Vec<f64>,
    reward_range: f64,
    /// A bound on the total rounding error of the probabilities.
    probability_error: f64,
}

impl Subsimplex {
    pub fn new(payoff: &LogitPayoff, duals: &[f64], vertices: Vec<Rc<Evaluation>>) -> Self {
        let count = vertices.len();
        let edges: Vec<_> = (0..count).flat_map(|a| (0..a).map(move |b| [a, b])).collect();
        let mut bounds: Vec<_> =
            vertices.iter().map(|vertex| -dot(duals, &vertex.belief)).collect();
        let (mut edge_scores, mut rounding_error) = (vec![0.0; edges.len()], 0.0);
        let mut statistics = RelativeStatistics::default();
        for type_index in 0..vertices[0].payoffs.len() {
            statistics.compute_for_type(payoff, type_index, &vertices, &edges);
            let RelativeStatistics { squared_changes, positive_sums, maxima, .. } = &statistics;
            let [logit_change, reward_change] = [0, 1].map(|index| {
                squared_changes.iter().fold(1e-150, |maximum: f64, edge| maximum.max(edge[index]))
            });
            let cross_term = logit_change.sqrt() * reward_change.sqrt();
            let curvature = statistics.reward_range * logit_change + 2.0 * cross_term;
            let type_rounding_error = statistics.reward_range * statistics.probability_error;
            let error = curvature * (count - 1) as f64 / (4 * count) as f64 + type_rounding_error;
            let interpolant = |index: usize| vertices[index].payoffs[type_index] + error;
            let sum = |values: &[f64]| values.iter().sum::<f64>();
            let excess = if sum(positive_sums) < sum(maxima) { positive_sums } else { maxima };
            let overestimator =
                |index: usize| vertices[index].rewards[statistics.reference_row] + excess[index];
            let uses_interpolant =
                (0..count).map(|index| interpolant(index) - overestimator(index)).sum::<f64>()
                    < 0.0;
            let mut total_slack = 0.0;
            for (index, bound) in bounds.iter_mut().enumerate() {
                let value =
                    if uses_interpolant { interpolant(index) } else { overestimator(index) };
                *bound += value;
                total_slack += (value - vertices[index].payoffs[type_index]).max(0.0);
            }
            rounding_error += if uses_interpolant { type_rounding_error } else { 0.0 };
            let reward_fraction = cross_term / curvature;
            for (score, [logit, reward]) in edge_scores.iter_mut().zip(squared_changes) {
                *score += total_slack
                    * ((1.0 - reward_fraction) * logit / logit_change
                        + reward_fraction * reward / reward_change);
            }
        }
        let edge = (0..edges.len()).max_by(|&a, &b| edge_scores[a].total_cmp(&edge_scores[b]));
        Self {
            vertices,
            upper_bound: bounds.into_iter().fold(f64::MIN, f64::max),
            rounding_error,
            branching_edge: edge.map_or([0, 0], |index| edges[index]),
        }
    }
}

impl RelativeStatistics {
    /// Overwrites all fields for `type_index`, reusing their allocations.
    fn compute_for_type(
        &mut self,
        payoff: &LogitPayoff,
        type_index: usize,
        vertices: &[Rc<Evaluation>],
        edges: &[[usize; 2]],
    ) {
        let count = vertices.len();
        let rows = type_index * payoff.action_count..(type_index + 1) * payoff.action_count;
        let logit_sum = |row: usize| vertices.iter().map(|vertex| vertex.logits[row]).sum::<f64>();
        let reference =
            rows.clone().max_by(|&a, &b| logit_sum(a).total_cmp(&logit_sum(b))).unwrap_or(0);
        self.squared_changes.clear();
        self.squared_changes.resize(edges.len(), [0.0; 2]);
        for buffer in [&mut self.positive_sums, &mut self.maxima] {
            buffer.clear();
            buffer.resize(count, 0.0);
        }
        let (mut min_reward, mut max_reward, mut probability_error) = (0.0f64, 0.0f64, 0.0);
        for row in rows.filter(|&row| row != reference) {
            let logit =
                |index: usize| vertices[index].logits[row] - vertices[index].logits[reference];
            let reward =
                |index: usize| vertices[index].rewards[row] - vertices[index].rewards[reference];
            let logit_error = payoff.bound_logit_error(row, reference, vertices);
            let max_logit = (0..count).map(logit).fold(f64::MIN, f64::max) + logit_error;
            let max_probability = 1.0 / (1.0 + exp((-max_logit).min(700.0)));
            probability_error += max_probability * (2.0 * logit_error + 1e-13);
            for index in 0..count {
                let reward = reward(index);
                (min_reward, max_reward) = (min_reward.min(reward), max_reward.max(reward));
                self.positive_sums[index] += max_probability * reward.max(0.0);
                self.maxima[index] = reward.max(self.maxima[index]);
            }
            for (sums, &[a, b]) in self.squared_changes.iter_mut().zip(edges) {
                sums[0] +=
                    max_probability * ((logit(a) - logit(b)).abs() + 2.0 * logit_error).powi(2);
                sums[1] += max_probability * (reward(a) - reward(b)).powi(2);
            }
        }
        self.reference_row = reference;
        (self.reward_range, self.probability_error) = (max_reward - min_reward, probability_error);
    }
}

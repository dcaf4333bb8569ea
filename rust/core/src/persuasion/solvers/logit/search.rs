//! The pricing problem: simplicial branch and bound for the maximum of payoff(x) − duals · x.

use std::rc::Rc;

use super::bound::Subsimplex;
use super::payoff::LogitPayoff;
use crate::numeric::math::dot;
use crate::{Result, TaskContext};

/// Shorter edges are not bisected, since `f64` barely distinguishes their endpoints.
const MIN_EDGE_LENGTH: f64 = 1.0 / (1u64 << 48) as f64;

pub(super) struct SearchResult {
    /// An upper bound on the reduced cost at every belief, including rounding error.
    pub upper_bound: f64,
    /// For each current posterior, the best belief with positive reduced cost in its Voronoi cell.
    pub improving_beliefs: Vec<Vec<f64>>,
    /// The number of subsimplices that were bounded.
    pub node_count: usize,
}

/// Bisects subsimplices depth-first. A node is pruned if its bound is within `tolerance` or twice
/// the best reduced cost so far, or once `max_nodes` have been bounded.
pub(super) fn maximize_reduced_cost(
    payoff: &LogitPayoff,
    duals: &[f64],
    posteriors: &[Vec<f64>],
    tolerance: f64,
    max_nodes: usize,
    task: &TaskContext,
) -> Result<SearchResult> {
    let state_count = payoff.state_count;
    let vertices = (0..state_count).map(|state| {
        let unit_vector = (0..state_count).map(|index| f64::from(index == state)).collect();
        Rc::new(payoff.evaluate_belief(unit_vector, 1.0))
    });
    let mut stack = vec![Subsimplex::new(payoff, duals, vertices.collect())];
    // By posterior: the best reduced cost so far, and its belief.
    let mut incumbents = vec![(tolerance / 4.0, None); posteriors.len()];
    let (mut cutoff, mut upper_bound, mut node_count) = (tolerance, 0.0f64, 1);
    while let Some(node) = stack.pop() {
        task.check_cancelled()?;
        let [first, second] = node.branching_edge.map(|vertex| &node.vertices[vertex].belief);
        if node.upper_bound <= cutoff + 2.0 * node.rounding_error
            || node_count >= max_nodes
            || compute_distance(first, second) < MIN_EDGE_LENGTH
        {
            upper_bound = upper_bound.max(node.upper_bound);
            continue;
        }
        let midpoint = first.iter().zip(second).map(|(a, b)| (a + b) / 2.0).collect();
        let midpoint = Rc::new(payoff.evaluate_belief(midpoint, 1.0));
        let reduced_cost = midpoint.payoffs.iter().sum::<f64>() - dot(duals, &midpoint.belief);
        if reduced_cost > tolerance / 4.0 {
            let distance = |index: usize| compute_distance(&posteriors[index], &midpoint.belief);
            let nearest = (0..posteriors.len())
                .min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
                .unwrap_or(0);
            if reduced_cost > incumbents[nearest].0 {
                incumbents[nearest] = (reduced_cost, Some(midpoint.belief.clone()));
                cutoff = cutoff.max(2.0 * reduced_cost);
            }
        }
        let mut children = node.branching_edge.map(|endpoint| {
            let mut vertices = node.vertices.clone();
            vertices[endpoint] = midpoint.clone();
            Subsimplex::new(payoff, duals, vertices)
        });
        children.sort_by(|a, b| a.upper_bound.total_cmp(&b.upper_bound));
        stack.extend(children);
        node_count += 2;
    }
    // The rounding error of the sums over states and rows, and of the exponential.
    let magnitude = duals.iter().fold(1.0, |maximum: f64, dual| maximum.max(dual.abs()));
    let operation_count = state_count + payoff.logits.len() / state_count + 64;
    Ok(SearchResult {
        upper_bound: upper_bound + operation_count as f64 * magnitude * f64::EPSILON,
        improving_beliefs: incumbents.into_iter().filter_map(|(_, belief)| belief).collect(),
        node_count,
    })
}

/// The distance in the maximum norm.
fn compute_distance(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).fold(0.0, |maximum, (a, b)| maximum.max((a - b).abs()))
}

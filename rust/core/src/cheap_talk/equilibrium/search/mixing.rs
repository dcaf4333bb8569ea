//! The best equilibrium whose connected pools each mix evenly over some messages, as a
//! resource-constrained longest path.
//!
//! Each additional message adds noise to a pool's posterior and moves its action toward the
//! prior's. A node is a pool with its message count. A path uses at most all the messages, and
//! exactly all if some state prefers the response to an unused message. So each node stores its
//! best continuation for each message count.

use std::mem::take;
use std::ops::Range;

use super::candidates::{CandidatePools, PoolSpace};
use super::graph::{Node, PathPool, PoolGraph};
use super::profile::RELATIVE_TOLERANCE;
use super::score::PoolScorer;
use crate::cheap_talk::equilibrium::best_response::PoolResponse;
use crate::cheap_talk::equilibrium::limits::{
    build_limit_error, check_node_count, check_pool_count,
};
use crate::{Error, Result, TaskContext};

/// The work units of a pool with one message count, in addition to its best response.
const POOL_COST: u64 = 5;
/// The number of continuation entries that cost one work unit.
const ENTRIES_PER_UNIT: u64 = 9;

/// A node's message count, and the minimum number of messages that a path uses before it.
#[derive(Clone, Copy, Default)]
struct MessageUsage {
    message_count: u32,
    preceding_count: u32,
}

/// A node whose successors are not yet known. `used_count` is the minimum number of messages that a
/// path uses up to and including it.
struct PendingNode {
    node: u32,
    used_count: u32,
    pool: PoolResponse,
}

/// The edges from `node` to a range of candidate pools. `used_count` is as in [`PendingNode`].
struct Link {
    node: u32,
    used_count: u32,
    successors: Range<usize>,
}

/// Builds two graphs in one node list. Paths from node 0 may leave messages unused, and paths from
/// node 1 may not.
struct MixingBuilder<'a> {
    space: PoolSpace<'a>,
    scorer: &'a PoolScorer<'a>,
    nodes: Vec<Node>,
    usages: Vec<MessageUsage>,
    /// By end index, the pending nodes of each graph.
    pending: Vec<[Vec<PendingNode>; 2]>,
    candidates: CandidatePools,
}

/// Returns the pools of a best equilibrium.
pub fn find_best_path(
    space: PoolSpace,
    scorer: &PoolScorer,
    limit: u64,
    task: &TaskContext,
) -> Result<Vec<PathPool>> {
    let search = || {
        let (graph, usages) = build_graph(space, scorer, limit, task)?;
        solve_longest_path(&graph, &usages, space.message_count, limit, task)
    };
    search().map_err(|error| match error {
        Error::Limit(text) => Error::Limit(format!("where pools mix, {text}, or mixed=False")),
        other => other,
    })
}

fn build_graph(
    space: PoolSpace,
    scorer: &PoolScorer,
    limit: u64,
    task: &TaskContext,
) -> Result<(PoolGraph, Vec<MessageUsage>)> {
    let PoolSpace { receiver, message_count, .. } = space;
    let support_size = receiver.sums.states.len();
    let pool_cost = (POOL_COST + receiver.line.response_cost())
        .max(u64::from(message_count) / ENTRIES_PER_UNIT);
    check_pool_count(support_size, pool_cost * u64::from(message_count), limit)?;
    let mut builder = MixingBuilder {
        space,
        scorer,
        nodes: vec![Node::ROOT, Node::ROOT],
        usages: vec![MessageUsage::default(); 2],
        pending: (0..=support_size).map(|_| Default::default()).collect(),
        candidates: CandidatePools::default(),
    };
    task.add_total_work(support_size as u64);
    builder.candidates.collect_mixing(&space, 0, message_count, f64::INFINITY, task)?;
    for graph in 0..2 {
        builder.add_links(
            graph,
            vec![Link {
                node: graph as u32,
                used_count: 0,
                successors: 0..builder.candidates.pools.len(),
            }],
        );
    }
    for start in 1..support_size {
        task.report_progress(1)?;
        let pending = take(&mut builder.pending[start]);
        let Some(used_count) = pending.iter().flatten().map(|node| node.used_count).min() else {
            continue;
        };
        let max_action =
            receiver.bound_successor_action(pending.iter().flatten().map(|node| &node.pool));
        builder.candidates.collect_mixing(
            &space,
            start,
            message_count - used_count,
            max_action,
            task,
        )?;
        for (graph, nodes) in pending.into_iter().enumerate() {
            // Adjacent pools with equal actions are equivalent to one pool with the messages of
            // both.
            let to_link = |node: PendingNode| {
                let successors = receiver.find_successors(&node.pool, &builder.candidates.pools);
                Link {
                    node: node.node,
                    used_count: node.used_count,
                    successors: successors.higher_action,
                }
            };
            let links =
                nodes.into_iter().map(to_link).filter(|link| !link.successors.is_empty()).collect();
            builder.add_links(graph, links);
        }
        check_node_count(builder.nodes.len(), limit)?;
    }
    Ok((PoolGraph { nodes: builder.nodes, support_size: support_size as u32 }, builder.usages))
}

impl MixingBuilder<'_> {
    /// Adds the candidate pools that `links` reach as nodes of `graph`, with the edges to them.
    fn add_links(&mut self, graph: usize, mut links: Vec<Link>) {
        let pool_count = self.candidates.pools.len();
        // In order of `used_count`, each link visits only the candidates that no earlier link
        // reached.
        let (mut preceding_count, mut skip) =
            (vec![None; pool_count], Vec::from_iter(0..=pool_count));
        links.sort_unstable_by_key(|link| link.used_count);
        for Link { used_count, successors, .. } in &links {
            let mut index = successors.start;
            while index < successors.end {
                preceding_count[index].get_or_insert(*used_count);
                let next = skip[index].max(index + 1);
                skip[index] = next.max(successors.end);
                index = next;
            }
        }
        let mut first_nodes = Vec::with_capacity(pool_count + 1);
        for (index, preceding_count) in preceding_count.into_iter().enumerate() {
            first_nodes.push(self.nodes.len() as u32);
            if let Some(preceding_count) = preceding_count {
                self.add_node(graph, self.candidates.pools[index], preceding_count);
            }
        }
        first_nodes.push(self.nodes.len() as u32);
        for Link { node, successors, .. } in links {
            self.nodes[node as usize].next[1] =
                first_nodes[successors.start]..first_nodes[successors.end];
        }
    }

    /// Adds `pool` as a node, unless it exceeds the message count or, in graph 0, prefers an unused
    /// message.
    fn add_node(&mut self, graph: usize, pool: PoolResponse, preceding_count: u32) {
        let (used_count, is_last) =
            (preceding_count + pool.message_count, pool.end as usize + 1 == self.pending.len());
        if used_count + u32::from(!is_last) > self.space.message_count
            || graph == 0 && self.space.prefers_unused_message(&pool)
        {
            return;
        }
        if !is_last {
            let node = self.nodes.len() as u32;
            self.pending[pool.end as usize][graph].push(PendingNode { node, used_count, pool });
        }
        let score = self.scorer.score_pool(&pool, self.candidates.get_moments(&pool));
        self.nodes.push(Node::new(&pool, score));
        self.usages.push(MessageUsage { message_count: pool.message_count, preceding_count });
    }
}

/// The best score of a path from a node to the end, for each message count from `min_count` up.
#[derive(Clone, Default)]
struct Continuations {
    min_count: u32,
    scores: Vec<f64>,
}

impl Continuations {
    fn get_score(&self, message_count: u32) -> f64 {
        let score = message_count
            .checked_sub(self.min_count)
            .and_then(|index| self.scores.get(index as usize));
        score.copied().unwrap_or(f64::NEG_INFINITY)
    }

    fn join(&mut self, other: &Self) {
        if other.scores.is_empty() {
            return;
        }
        if self.scores.is_empty() {
            return self.clone_from(other);
        }
        if other.min_count < self.min_count {
            self.scores.splice(..0, (other.min_count..self.min_count).map(|_| f64::NEG_INFINITY));
            self.min_count = other.min_count;
        }
        let offset = (other.min_count - self.min_count) as usize;
        self.scores.resize(self.scores.len().max(offset + other.scores.len()), f64::NEG_INFINITY);
        for (score, &other) in self.scores[offset..].iter_mut().zip(&other.scores) {
            *score = if other > *score { other } else { *score };
        }
    }
}

fn solve_longest_path(
    graph: &PoolGraph,
    usages: &[MessageUsage],
    message_count: u32,
    limit: u64,
    task: &TaskContext,
) -> Result<Vec<PathPool>> {
    let mut entry_count = 0;
    let extend = |node: usize, mut continuations: Continuations| {
        continuations.min_count += usages[node].message_count;
        continuations.scores.truncate(
            (message_count + 1 - usages[node].preceding_count)
                .saturating_sub(continuations.min_count) as usize,
        );
        continuations.scores.iter_mut().for_each(|score| *score += graph.nodes[node].score);
        continuations.scores.shrink_to_fit();
        entry_count += continuations.scores.len() as u64;
        if entry_count > limit {
            return Err(build_limit_error(limit, "the search stores too many partial sums"));
        }
        task.check_cancelled().map(|()| continuations)
    };
    let terminal = Continuations { min_count: 0, scores: vec![0.0] };
    let best = graph.fold([Continuations::default(), terminal], Continuations::join, extend)?;
    // Ties go to the equilibrium with the fewest messages.
    let starts = (1..=message_count).map(|count| (0, count)).chain([(1, message_count)]);
    let score = |&(node, count): &(usize, u32)| best[node].get_score(count);
    let best_score = starts.clone().map(|start| score(&start)).fold(f64::NEG_INFINITY, f64::max);
    let mut optimal_starts = starts.filter(|start| {
        score(start) >= best_score - RELATIVE_TOLERANCE * best_score.abs().max(1.0)
    });
    let find_best_successor = |&(node, remaining_count): &(usize, u32)| {
        let remaining_count = remaining_count - usages[node].message_count;
        let next = graph.nodes[node].next[1].clone().map(|next| (next as usize, remaining_count));
        next.max_by(|a, b| score(a).total_cmp(&score(b)))
    };
    let path = std::iter::successors(optimal_starts.next(), find_best_successor).skip(1);
    Ok(path.map(|(node, _)| graph.nodes[node].to_path_pool(usages[node].message_count)).collect())
}

//! Construction of the graph of pools that each send one message, in ascending order of states.

use std::mem::take;
use std::ops::Range;

use super::adjacency::Successors;
use super::candidates::{CandidatePools, PoolSpace};
use super::graph::{Node, PoolGraph};
use crate::cheap_talk::equilibrium::best_response::{Moments, PoolResponse};
use crate::cheap_talk::equilibrium::limits::{check_node_count, check_pool_count};
use crate::{Result, TaskContext};

/// The constraint on the number of pools in the rest of a partition.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct Budget {
    /// Whether the partition uses every message, so that no state can deviate to an unused one.
    is_exhaustive: bool,
    /// The number of remaining pools: exact if `is_exhaustive`, and otherwise a maximum.
    pool_count: u32,
}

impl Budget {
    /// Returns the budget after one more pool that leaves `remaining_states`, or `None` if it is
    /// infeasible.
    fn spend_pool(self, remaining_states: u32) -> Option<Self> {
        let pool_count = self.pool_count - 1;
        let is_feasible = (pool_count > 0 || remaining_states == 0)
            && !(self.is_exhaustive && pool_count > remaining_states);
        is_feasible.then_some(Self { pool_count: pool_count.min(remaining_states), ..self })
    }
}

/// A node whose successors are not yet known.
struct PendingNode {
    node: u32,
    budget: Budget,
    pool: PoolResponse,
}

struct PureGraphBuilder<'a, F> {
    space: PoolSpace<'a>,
    allows_equal_actions: bool,
    score: F,
    nodes: Vec<Node>,
    /// The pending nodes by end index.
    pending: Vec<Vec<PendingNode>>,
    candidates: CandidatePools,
    /// Scratch buffers of [`Self::add_successors`].
    ranges: Vec<[Range<usize>; 2]>,
    marks: Vec<u32>,
}

/// Builds the graph. `allows_equal_actions` says whether adjacent pools may induce one action.
pub fn build_pure_graph(
    space: PoolSpace,
    allows_equal_actions: bool,
    score: impl Fn(&PoolResponse, &Moments) -> f64,
    limit: u64,
    task: &TaskContext,
) -> Result<PoolGraph> {
    let receiver = space.receiver;
    let support_size = receiver.sums.states.len();
    check_pool_count(support_size, receiver.line.response_cost(), limit)?;
    let mut builder = PureGraphBuilder {
        space,
        allows_equal_actions,
        score,
        nodes: vec![Node::ROOT],
        pending: (0..=support_size).map(|_| Vec::with_capacity(32)).collect(),
        candidates: CandidatePools::default(),
        ranges: Vec::new(),
        marks: Vec::new(),
    };
    builder.add_first_pools();
    task.add_total_work(support_size as u64 - 1);
    for start in 1..support_size {
        task.report_progress(1)?;
        let mut pending = take(&mut builder.pending[start]);
        if !pending.is_empty() {
            let max_action = receiver.bound_successor_action(pending.iter().map(|node| &node.pool));
            builder.candidates.collect_pure(&space, start, max_action);
        }
        pending.sort_by_key(|node| node.budget);
        for predecessors in pending.chunk_by(|a, b| a.budget == b.budget) {
            builder.add_successors(predecessors);
            task.check_cancelled()?;
            check_node_count(builder.nodes.len(), limit)?;
        }
    }
    Ok(PoolGraph { nodes: builder.nodes, support_size: support_size as u32 })
}

impl<F: Fn(&PoolResponse, &Moments) -> f64> PureGraphBuilder<'_, F> {
    /// Adds the pools that start at the first state, once for each kind of budget.
    fn add_first_pools(&mut self) {
        self.candidates.collect_pure(&self.space, 0, f64::INFINITY);
        let support_size = self.space.receiver.sums.states.len() as u32;
        let message_count = self.space.message_count;
        let reserved_count = u32::from(self.space.unused_response.is_some());
        let budgets = [
            Budget {
                is_exhaustive: false,
                pool_count: (message_count - reserved_count).min(support_size),
            },
            Budget { is_exhaustive: true, pool_count: message_count.min(support_size + 1) },
        ];
        for (kind, budget) in budgets.into_iter().enumerate().take(1 + reserved_count as usize) {
            let start = self.nodes.len() as u32;
            (0..self.candidates.pools.len()).for_each(|index| self.add_node(index, budget));
            self.nodes[0].next[kind] = start..self.nodes.len() as u32;
        }
    }

    /// Adds the successors of `predecessors`, which have the same end index and budget.
    fn add_successors(&mut self, predecessors: &[PendingNode]) {
        let (mut ranges, mut marks) = (take(&mut self.ranges), take(&mut self.marks));
        ranges.extend(predecessors.iter().map(|node| {
            let Successors { equal_action, higher_action } =
                self.space.receiver.find_successors(&node.pool, &self.candidates.pools);
            [if self.allows_equal_actions { equal_action } else { 0..0 }, higher_action]
        }));
        let nonempty_ranges = || ranges.iter().flatten().filter(|range| !range.is_empty());
        let Some(lowest) = nonempty_ranges().map(|range| range.start).min() else { return };
        let highest = nonempty_ranges().map(|range| range.end).fold(lowest, usize::max);
        // `marks` first holds the largest end of the ranges that start at each candidate. The sweep
        // then replaces it by the first node at or after that candidate.
        marks.resize(highest - lowest + 1, 0);
        for range in nonempty_ranges() {
            let mark = &mut marks[range.start - lowest];
            *mark = (range.end as u32).max(*mark);
        }
        let mut covered_end = 0;
        for (index, mark) in (lowest..).zip(&mut marks) {
            covered_end = covered_end.max(std::mem::replace(mark, self.nodes.len() as u32));
            if index < covered_end as usize {
                self.add_node(index, predecessors[0].budget);
            }
        }
        let node = |index: usize| marks[index.clamp(lowest, highest) - lowest];
        for (pending, ranges) in predecessors.iter().zip(ranges.drain(..)) {
            self.nodes[pending.node as usize].next = ranges.map(|r| node(r.start)..node(r.end));
        }
        marks.clear();
        (self.ranges, self.marks) = (ranges, marks);
    }

    /// Adds the candidate at `index` as a node, unless it violates `budget` or prefers an unused
    /// message.
    #[inline(always)]
    fn add_node(&mut self, index: usize, budget: Budget) {
        let (pool, states) = (self.candidates.pools[index], &self.space.receiver.sums.states);
        let Some(budget) = budget.spend_pool(states.len() as u32 - pool.end) else { return };
        if !budget.is_exhaustive && self.space.prefers_unused_message(&pool) {
            return;
        }
        let node = self.nodes.len() as u32;
        let score = (self.score)(&pool, self.candidates.get_moments(&pool));
        self.nodes.push(Node::new(&pool, score));
        self.pending[pool.end as usize].push(PendingNode { node, budget, pool });
    }
}

//! The directed acyclic graph of pools, whose paths are the connected-pool equilibria.

use std::ops::Range;

use crate::Result;
use crate::cheap_talk::equilibrium::best_response::PoolResponse;

/// A pool that is reachable from the first state.
pub struct Node {
    /// The support index after the pool's last state. The pool starts at its predecessor's `end`.
    pub end: u32,
    /// The index of the pool's action, if actions are finite.
    pub action_index: u32,
    /// The successors with an equal action and those with a higher one. All have larger indices.
    pub next: [Range<u32>; 2],
    /// The pool's term of the objective.
    pub score: f64,
}

impl Node {
    /// A node that precedes the first state.
    pub const ROOT: Self = Self { end: 0, action_index: 0, next: [0..0, 0..0], score: 0.0 };

    pub fn new(pool: &PoolResponse, score: f64) -> Self {
        Self { end: pool.end, action_index: pool.action_index() as u32, score, ..Self::ROOT }
    }

    pub fn to_path_pool(&self, message_count: u32) -> PathPool {
        PathPool { end: self.end, action_index: self.action_index, message_count }
    }

    pub fn successors(&self) -> impl Iterator<Item = usize> + use<> {
        self.next.clone().into_iter().flatten().map(|index| index as usize)
    }
}

/// One pool of a path through the graph.
#[derive(Clone, Copy)]
pub struct PathPool {
    pub end: u32,
    pub action_index: u32,
    pub message_count: u32,
}

/// The nodes in topological order. Node 0 is a root.
pub struct PoolGraph {
    pub nodes: Vec<Node>,
    /// The number of states of positive probability, which is the `end` of every complete path.
    pub support_size: u32,
}

impl PoolGraph {
    /// Dynamic programming in reverse order. A node's value is `extend` of the `join` of its
    /// successors' values, starting from `terminal` where a path ends and from `identity`
    /// elsewhere.
    ///
    /// As in a Fenwick tree, `spans` caches the join of aligned blocks of nodes, so that a range of
    /// successors takes logarithmic time.
    pub fn fold<T: Clone>(
        &self,
        [identity, terminal]: [T; 2],
        join: impl Fn(&mut T, &T),
        mut extend: impl FnMut(usize, T) -> Result<T>,
    ) -> Result<Vec<T>> {
        const MIN_SPAN: usize = 8;
        let node_count = self.nodes.len();
        let mut values = vec![identity.clone(); node_count];
        let mut spans = vec![identity.clone(); node_count.div_ceil(MIN_SPAN)];
        let join_range = |total: &mut T, mut range: Range<usize>, values: &[T], spans: &[T]| {
            while !range.is_empty() {
                let span = range.start.isolate_lowest_one();
                let is_cached = span >= MIN_SPAN && span <= range.len();
                join(
                    total,
                    if is_cached { &spans[range.start / MIN_SPAN] } else { &values[range.start] },
                );
                range.start += if is_cached { span } else { 1 };
            }
        };
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let mut total =
                if node.end == self.support_size { terminal.clone() } else { identity.clone() };
            for range in &node.next {
                join_range(&mut total, range.start as usize..range.end as usize, &values, &spans);
            }
            values[index] = extend(index, total)?;
            let end = index + index.isolate_lowest_one();
            if index % MIN_SPAN == 0 && end <= node_count {
                let mut total = values[index].clone();
                join_range(&mut total, index + 1..end, &values, &spans);
                spans[index / MIN_SPAN] = total;
            }
        }
        Ok(values)
    }
}

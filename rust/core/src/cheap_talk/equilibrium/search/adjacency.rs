//! The adjacency conditions between connected pools in an equilibrium.
//!
//! A pool's action depends on that pool alone. By single crossing, a partition is an equilibrium if
//! no pool's boundary states prefer a neighbour's action or an unused message. With the pools that
//! start at one state sorted by action, the successors of a pool form two ranges: those with an
//! equal action, and those that put the midpoint of the two actions between the sender's ideals on
//! either side of the boundary.

use std::ops::Range;

use crate::cheap_talk::equilibrium::best_response::{
    ActionRule, LineReceiver, PoolResponse, exponential_search,
};

/// The indices of a pool's successors in a list that is sorted by action.
pub struct Successors {
    pub equal_action: Range<usize>,
    pub higher_action: Range<usize>,
}

impl LineReceiver<'_> {
    /// Returns an upper bound on the action of any successor of `pools`.
    pub fn bound_successor_action<'p>(&self, pools: impl Iterator<Item = &'p PoolResponse>) -> f64 {
        let upper_bound = |pool: &PoolResponse| {
            let (reflection, error) =
                self.reflect_action(pool, self.sums.states[pool.end as usize]);
            reflection.max(pool.action) + error
        };
        pools.map(upper_bound).fold(f64::MIN, f64::max)
    }

    /// Whether extending `pool` can only increase its action, because its last state exceeds that
    /// action.
    pub fn is_action_increasing(&self, pool: &PoolResponse) -> bool {
        !matches!(self.line.action_rule, ActionRule::Finite(..))
            && pool.action + pool.error <= self.sums.points[pool.end as usize - 1]
    }

    /// Sorts pools by action.
    pub fn sort_by_action(&self, pools: &mut [PoolResponse]) {
        pools.sort_unstable_by(|a, b| a.action.total_cmp(&b.action));
        if !matches!(self.line.action_rule, ActionRule::Numerical) {
            pools.sort_by(|a, b| self.compare_actions(a, b));
        }
    }

    /// Returns the successors of `predecessor` among `pools`, which are sorted by action.
    #[inline(always)]
    pub fn find_successors(
        &self,
        predecessor: &PoolResponse,
        pools: &[PoolResponse],
    ) -> Successors {
        let [last_state, next_state] =
            [predecessor.end - 1, predecessor.end].map(|index| self.sums.states[index as usize]);
        // A float comparison skips the pools that are certainly lower, usually up to the exact
        // index.
        let is_certainly_lower = |(action, error): (f64, f64)| {
            move |pool: &PoolResponse| pool.action + pool.error < action - error
        };
        let skip_lower = |bound, min_index: usize| match pools.first() {
            Some(lowest) if is_certainly_lower(bound)(lowest) => {
                pools.partition_point(is_certainly_lower(bound)).max(min_index)..pools.len()
            }
            _ => min_index..pools.len(),
        };
        let order = |index: usize| self.compare_actions(&pools[index], predecessor);
        let compare_midpoint =
            |index: usize, state| self.compare_midpoint(predecessor, &pools[index], state);
        let equal_start =
            exponential_search(skip_lower((predecessor.action, predecessor.error), 0), |index| {
                order(index).is_ge()
            });
        let equal_end = exponential_search(equal_start..pools.len(), |index| order(index).is_gt());
        let higher_start = exponential_search(
            skip_lower(self.reflect_action(predecessor, last_state), equal_end),
            |index| compare_midpoint(index, last_state).is_ge(),
        );
        let higher_end = exponential_search(
            skip_lower(self.reflect_action(predecessor, next_state), higher_start),
            |index| compare_midpoint(index, next_state).is_gt(),
        );
        Successors { equal_action: equal_start..equal_end, higher_action: higher_start..higher_end }
    }

    /// Whether some state of the connected `pool` prefers the action of `alternative`.
    #[inline(always)]
    pub fn has_deviation_to(&self, pool: &PoolResponse, alternative: &PoolResponse) -> bool {
        let deviates =
            |index: u32| self.prefers(self.sums.states[index as usize], pool, alternative);
        deviates(pool.start) || deviates(pool.end - 1)
    }
}

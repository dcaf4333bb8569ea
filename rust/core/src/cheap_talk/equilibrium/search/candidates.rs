//! The connected pools that start at one state, with their best responses, sorted by action.

use crate::cheap_talk::equilibrium::best_response::{
    ActionRule, LineReceiver, Moments, PoolResponse,
};
use crate::{Result, TaskContext};

/// The pools and responses from which a graph is built.
#[derive(Clone, Copy)]
pub struct PoolSpace<'a> {
    pub receiver: LineReceiver<'a>,
    pub message_count: u32,
    /// The response to an unused message, or `None` if it can always deter deviations.
    pub unused_response: Option<PoolResponse>,
    /// Whether a pool is a candidate once for each tied action, and not only with the default one.
    pub includes_ties: bool,
}

impl PoolSpace<'_> {
    /// Whether some state of `pool` would deviate to an unused message.
    #[inline(always)]
    pub fn prefers_unused_message(&self, pool: &PoolResponse) -> bool {
        self.unused_response
            .as_ref()
            .is_some_and(|unused| self.receiver.has_deviation_to(pool, unused))
    }
}

/// Reusable buffers for the pools with one start index.
#[derive(Default)]
pub struct CandidatePools {
    /// The pools, sorted by action.
    pub pools: Vec<PoolResponse>,
    /// The moments of the pools of size 1, 2, ….
    moments_by_size: Vec<Moments>,
}

impl CandidatePools {
    pub fn get_moments(&self, pool: &PoolResponse) -> &Moments {
        &self.moments_by_size[pool.range().len() - 1]
    }

    /// Collects the one-message pools from `start` whose actions may be at most `max_action`.
    pub fn collect_pure(&mut self, space: &PoolSpace, start: usize, max_action: f64) {
        let (receiver, sums) = (space.receiver, space.receiver.sums);
        let mut moments = self.reset(receiver, start);
        for last in start..sums.states.len() {
            moments.add(sums.points[last], sums.probabilities[last]);
            let pool = receiver.respond_with_moments(start..last + 1, 1, &moments);
            if !self.add_pool(space, pool, max_action) && receiver.is_action_increasing(&pool) {
                break;
            }
            self.moments_by_size.push(moments);
        }
        if matches!(receiver.line.action_rule, ActionRule::Finite(..) | ActionRule::Numerical) {
            receiver.sort_by_action(&mut self.pools);
        } else if let Some(&singleton) = self.pools.first() {
            // Actions decrease and then increase with size, so those above the first are sorted.
            let unsorted_count = self
                .pools
                .partition_point(|pool| receiver.compare_actions(pool, &singleton).is_le());
            self.pools[..unsorted_count].sort_by(|a, b| receiver.compare_actions(a, b));
        }
    }

    /// Collects the pools from `start` with up to `max_message_count` messages whose actions may be
    /// at most `max_action`.
    pub fn collect_mixing(
        &mut self,
        space: &PoolSpace,
        start: usize,
        max_message_count: u32,
        max_action: f64,
        task: &TaskContext,
    ) -> Result<()> {
        let (receiver, sums) = (space.receiver, space.receiver.sums);
        let mut moments = self.reset(receiver, start);
        for last in start..sums.states.len() {
            task.check_cancelled()?;
            moments.add(sums.points[last], sums.probabilities[last]);
            for message_count in 1..=max_message_count {
                let pool = receiver.respond_with_moments(start..last + 1, message_count, &moments);
                self.add_pool(space, pool, max_action);
            }
            self.moments_by_size.push(moments);
        }
        receiver.sort_by_action(&mut self.pools);
        Ok(())
    }

    /// Clears the buffers, and returns zero moments about the state at `start`.
    fn reset(&mut self, receiver: LineReceiver, start: usize) -> Moments {
        self.pools.clear();
        self.moments_by_size.clear();
        receiver.sums.compute_moments(0..0, receiver.sums.points[start])
    }

    /// Adds the responses to `pool` that may be at most `max_action`. Returns whether its own is.
    #[inline(always)]
    fn add_pool(&mut self, space: &PoolSpace, pool: PoolResponse, max_action: f64) -> bool {
        let is_in_range = |pool: &PoolResponse| pool.action - pool.error <= max_action;
        if space.includes_ties {
            self.pools
                .extend(space.receiver.list_tied_responses(&pool).into_iter().filter(is_in_range));
        } else if is_in_range(&pool) {
            self.pools.push(pool);
        }
        is_in_range(&pool)
    }
}

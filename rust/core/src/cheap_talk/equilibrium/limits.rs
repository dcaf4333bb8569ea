//! The checks of a computation's size against the caller's `limit`, in abstract work units.

use crate::{Error, Result};

/// The work units of a stored graph node. One best response under quadratic loss costs one.
const NODE_COST: u64 = 10;

pub fn build_limit_error(limit: u64, cause: &str) -> Error {
    Error::Limit(format!("{cause}, which exceeds limit={limit}; raise limit or use fewer states"))
}

/// Checks that all connected pools of `state_count` states, at `cost` units each, fit in `limit`.
pub fn check_pool_count(state_count: usize, cost: u64, limit: u64) -> Result<()> {
    let pool_count = state_count as u64 * (state_count as u64 + 1) / 2;
    if pool_count.saturating_mul(cost) > limit {
        let cause = format!("{state_count} states form {pool_count} pools at {cost} units each");
        return Err(build_limit_error(limit, &cause));
    }
    Ok(())
}

/// Checks that `node_count` nodes fit in `limit`, and that their indices fit in `u32`.
pub fn check_node_count(node_count: usize, limit: u64) -> Result<()> {
    if node_count as u64 > (limit / NODE_COST).min(u64::from(u32::MAX / 2)) {
        let cause = format!("the search stores {node_count} pools at {NODE_COST} units each");
        return Err(build_limit_error(limit, &cause));
    }
    Ok(())
}

/// Counts the work of the search over the receiver's ties, whose size is not known in advance.
pub struct WorkBudget {
    limit: u64,
    spent: u64,
}

impl WorkBudget {
    pub fn new(limit: u64) -> Self {
        Self { limit, spent: 0 }
    }

    pub fn spend(&mut self, unit_count: u64) -> Result<()> {
        self.spent += unit_count;
        if self.spent > self.limit {
            let cause = format!("the search of the receiver's ties takes {} units", self.spent);
            return Err(build_limit_error(self.limit, &cause));
        }
        Ok(())
    }
}

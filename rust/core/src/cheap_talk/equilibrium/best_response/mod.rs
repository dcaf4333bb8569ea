//! The receiver's exact best response to a pool of states, and the sender's exact preferences.

mod algebraic_action;
mod binary_search;
mod line_game;
mod line_receiver;
mod lying_costs;
mod prefix_sums;
mod table_game;

use std::cmp::Ordering;

pub use binary_search::{binary_search, exponential_search};
pub use line_game::{ActionRule, LineGame};
pub use line_receiver::{LineReceiver, PoolResponse};
pub use lying_costs::LyingCosts;
pub use prefix_sums::{Moments, PrefixSums, accumulate};
pub use table_game::{TableGame, TableReceiver, TiedAction};

/// Returns the sign of a quantity within `error` of `value`, or `None` if it may be zero.
#[inline(always)]
fn find_certain_sign(value: f64, error: f64) -> Option<Ordering> {
    (value.abs() > error).then_some(if value > 0.0 { Ordering::Greater } else { Ordering::Less })
}

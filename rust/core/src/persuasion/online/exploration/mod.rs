//! Exploration under partial feedback: which posteriors to induce in order to identify the types.

mod estimator;
mod planner;
mod spanner;

pub use estimator::Estimator;
pub(super) use spanner::{MAX_TYPE_COUNT, pack_indicator};
pub use spanner::{Probe, Spanner};

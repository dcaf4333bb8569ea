//! Online persuasion: in each round the sender faces a receiver of unknown type.
//!
//! | Module | Contents |
//! |---|---|
//! | [`learners`] | The learner traits, one for each kind of feedback, and the algorithms |
//! | [`exploration`] | The barycentric spanner with which partial-feedback learners explore |
//! | [`simulation`] | Runs a learner against a sequence of types and measures its regret |
//! | [`live`] | Runs a learner against real receivers, with delayed feedback and checkpoints |
//!
//! All of them address posteriors by their index in a [`PosteriorTable`]: the game's, or one that
//! the scheme carries.

mod action_counts;
mod checkpoint;
mod commitment;
pub mod exploration;
pub mod learners;
pub mod live;
mod oracle;
mod reductions;
mod sender;
pub mod simulation;
mod solver;
mod table;

pub use action_counts::{ActionCountTable, ActionCounts, LogEntry};
pub use checkpoint::{StateReader, StateWriter};
pub use commitment::{Commitment, Signal};
pub use table::PosteriorTable;

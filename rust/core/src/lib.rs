//! The mathematics of pyalgotalk, with no Python in it.
//!
//! [`cheap_talk`] simulates learning senders and finds equilibria, and [`persuasion`] solves and
//! learns signalling schemes. Long calls take a [`TaskContext`], and run on the present rayon pool.
//!
//! ```
//! use pyalgotalk_core::cheap_talk::{Experiment, Game, Options, simulate};
//! use pyalgotalk_core::{TaskContext, Rational};
//!
//! let game = Game::uniform_quadratic(15, Rational::ZERO)?;
//! let experiment = Experiment::baseline(game, 8, 10_000_000, 0);
//! let runs = simulate(&[experiment], Options::default(), &TaskContext::default())?;
//! let run = &runs[0];
//! assert_eq!(run.last.partition.sizes, [2, 2, 1, 1, 1, 1, 1, 1, 1, 2, 2]);
//! assert!(run.is_equilibrium);
//! # Ok::<(), pyalgotalk_core::Error>(())
//! ```

pub mod cheap_talk;
pub mod error;
mod linalg;
pub mod lp;
mod mechanism;
pub mod numeric;
mod payoffs;
pub mod persuasion;
pub mod task;

pub use error::{Error, Result};
pub use mechanism::{Lotteries, MAX_COEFFICIENTS};
pub use numeric::exact::Rational;
pub use task::TaskContext;

/// The version of this library, which results record.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

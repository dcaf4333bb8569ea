//! Linear programming.
//!
//! | Type | Arithmetic | Use |
//! |---|---|---|
//! | [`LinearProgram`] | Exact | Any program with integer coefficients |
//! | [`ImplicitProgram`] | Exact | Few rows, and too many columns to build them all exactly |
//! | [`PrimalSimplex`] | `f64` | Few rows, and costs that change between solves |
//! | `ConeBound` | `f64` | Rigorous bounds for pricing problems |
//!
//! The exact solvers search for a basis in floating point, then verify it in integers. They return
//! a [`Certificate`], so rounding can affect their speed but not their result.
//!
//! ```
//! use pyalgotalk_core::lp::{Column, LinearProgram};
//! use pyalgotalk_core::{TaskContext, numeric::exact::ratio};
//!
//! // Maximize 3x + y subject to x + y = 1, 2x − y ≤ 0 and x, y ≥ 0.
//! let program = LinearProgram {
//!     equality_rhs: vec![1.into()],
//!     inequality_rhs: vec![0.into()],
//!     columns: vec![Column::from_dense(3, [1, 2]), Column::from_dense(1, [1, -1])],
//! };
//! let optimum = program.solve(&TaskContext::default())?.into_optimum().unwrap();
//! assert_eq!(optimum.value, ratio(5, 3));
//! # Ok::<(), pyalgotalk_core::Error>(())
//! ```

mod certificate;
mod column_generation;
mod cone_bound;
mod decomposition;
mod double_double;
mod dual_simplex;
mod exact_basis;
mod float;
mod primal_simplex;
mod program;
mod row_generation;
mod scaling;
mod solver;

pub use certificate::{Certificate, Optimum};
pub use column_generation::ImplicitProgram;
pub(crate) use cone_bound::ConeBound;
pub use primal_simplex::PrimalSimplex;
pub(crate) use program::Basis;
pub use program::{Column, LinearProgram};

//! Bayesian persuasion with several receiver types: optimal schemes, vertex enumeration and online
//! learning. "The paper" in this module is Castiglioni, Celli, Marchesi and Gatti (2020).
//!
//! ```
//! use pyalgotalk_core::persuasion::{Game, Goal, Problem, solve};
//! use pyalgotalk_core::{TaskContext, numeric::exact::ratio};
//!
//! let table = |rows: [[i32; 2]; 2]| rows.map(|row| row.map(Into::into).to_vec()).to_vec();
//! let prior = vec![ratio(3, 10), ratio(7, 10)];
//! let game = Game::new(prior, table([[0, 0], [1, 1]]), vec![table([[0, 1], [1, 0]])])?;
//! let problem = Problem::new(Goal::Weighted(vec![ratio(1, 1)]));
//! let solution = solve(&game, &problem, &TaskContext::default())?;
//! assert_eq!(solution.value, ratio(3, 5));
//! # Ok::<(), pyalgotalk_core::Error>(())
//! ```

mod candidates;
mod extreme_schemes;
mod game;
pub mod online;
mod posterior_mean;
mod response;
mod solvers;
mod ties;
mod vertex_enumeration;

pub use candidates::Candidates;
pub use extreme_schemes::{Schemes, enumerate_schemes};
pub use game::{Game, RandomGameData};
pub use posterior_mean::{MeanDistribution, solve_posterior_mean};
pub use response::{Response, SchemeEvaluation};
pub use solvers::{
    CredibleEquilibrium, Formulation, Goal, Menu, MultiReceiverGame, PayoffSet, Problem, Solution,
    Vertex, compute_payoff_set, solve, solve_credibility, solve_menu,
};
pub use ties::restore_ties;
pub use vertex_enumeration::{Equation, Posteriors, enumerate_posteriors};

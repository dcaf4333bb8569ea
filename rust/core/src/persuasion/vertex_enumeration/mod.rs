//! Enumerates the candidate posteriors, which are the vertices of the best-response regions, by
//! Avis and Fukuda's reverse search.
//!
//! The search pivots in floats, and every sign that it relies on is either certified by an error
//! bound or recomputed in integers. `docs/mathematics/exact.md` has the proofs.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `scheduler` | Entry point: parallel jobs and limits |
//! | `reverse_search` | One job: a depth-first traversal of the tree of bases |
//! | `polyhedron` | The inequalities |
//! | `tableau`, `chunk` | The floating-point tableau, its pivot and its SIMD layout |
//! | `error_bounds`, `integer_tableau`, `signs` | Exact sign tests |
//! | `edges` | The ratio test and the parent test |
//! | `recorder` | Conversion of a basis to a posterior |
//! | `implied_ties` | Cached proofs of the sender's indifference |
//! | `size_estimate` | Early rejection of games far above the limit |

mod chunk;
mod edges;
mod error_bounds;
mod implied_ties;
mod integer_tableau;
mod polyhedron;
mod recorder;
mod reverse_search;
mod scheduler;
mod signs;
mod size_estimate;
mod tableau;

use super::Game;
use crate::linalg::BareissFactorization;
use crate::numeric::exact::IBig;
use crate::payoffs::compute_gcd;
use integer_tableau::compute_payoff_difference;
pub use scheduler::enumerate_posteriors;

/// Upper bound on the L1 distance between a floating-point belief and the exact one.
const MAX_BELIEF_ERROR: f64 = 1e-9;

/// One of the linear equations that determine a posterior.
///
/// Two distinct values denote a tie between two actions of one type, each encoded as
/// `type_index * action_count + action`. Two equal values are `ZERO_PROBABILITY` or `UNIT_SUM`.
pub type Equation = [u32; 2];

/// The equation `belief[state] = 0`, where `state` is the index at which it is stored.
const ZERO_PROBABILITY: Equation = [0, 0];
/// The equation `sum(belief) = 1`.
const UNIT_SUM: Equation = [1, 1];

/// Every vertex of every best-response region, without duplicates, in a deterministic order.
///
/// The pure beliefs come first, in state order. The list does not depend on the prior, so it may
/// contain beliefs that put mass on a state of prior probability zero, which no scheme can induce.
#[derive(Clone, Debug, PartialEq)]
pub struct Posteriors {
    state_count: usize,
    type_count: usize,
    /// The probabilities, as a row-major `[posterior][state]` matrix.
    pub beliefs: Vec<f64>,
    /// The receivers' actions, as a row-major `[posterior][type]` matrix.
    pub actions: Vec<u32>,
    /// The sender's payoffs, as a row-major `[posterior][type]` matrix.
    pub payoffs: Vec<f64>,
    /// The input of [`Self::solve_equations`], as a row-major `[posterior][state]` matrix.
    pub equations: Vec<Equation>,
}

/// The rows of one newly appended posterior, for the caller to fill in.
struct VertexSlot<'a> {
    belief: &'a mut [f64],
    actions: &'a mut [u32],
    payoffs: &'a mut [f64],
    equations: &'a mut [Equation],
}

impl Posteriors {
    fn with_capacity(game: &Game, capacity: usize) -> Self {
        let (state_count, type_count) = (game.state_count(), game.type_count());
        Self {
            state_count,
            type_count,
            beliefs: Vec::with_capacity(capacity * state_count),
            actions: Vec::with_capacity(capacity * type_count),
            payoffs: Vec::with_capacity(capacity * type_count),
            equations: Vec::with_capacity(capacity * state_count),
        }
    }

    /// The number of posteriors.
    pub fn len(&self) -> usize {
        self.beliefs.len() / self.state_count
    }

    /// Whether the list is empty. A complete enumeration never is.
    pub fn is_empty(&self) -> bool {
        self.beliefs.is_empty()
    }

    /// The number of receiver types.
    pub fn type_count(&self) -> usize {
        self.type_count
    }

    /// The probability of each state under posterior `index`.
    pub fn belief(&self, index: usize) -> &[f64] {
        &self.beliefs[index * self.state_count..][..self.state_count]
    }

    /// Each type's action at posterior `index`. Ties are broken in the sender's favour, and then
    /// by lowest index.
    pub fn actions(&self, index: usize) -> &[u32] {
        &self.actions[index * self.type_count..][..self.type_count]
    }

    /// The sender's expected payoff against each type at posterior `index`.
    pub fn payoffs(&self, index: usize) -> &[f64] {
        &self.payoffs[index * self.type_count..][..self.type_count]
    }

    /// Computes the coprime integers that are proportional to posterior `index`.
    ///
    /// # Panics
    ///
    /// May panic if the posteriors were enumerated for a game other than `game`.
    pub fn compute_mass(&self, game: &Game, index: usize) -> Vec<IBig> {
        let equations = &self.equations[index * self.state_count..][..self.state_count];
        Self::solve_equations(game, equations).expect("the posteriors belong to this game")
    }

    /// Solves one posterior's `equations` for the coprime integers proportional to its belief.
    ///
    /// Returns `None` if the equations are out of range or singular for `game`.
    pub fn solve_equations(game: &Game, equations: &[Equation]) -> Option<Vec<IBig>> {
        let payoff_row_count = (game.type_count() * game.action_count()).max(2);
        let is_in_range = |&payoff_row: &u32| (payoff_row as usize) < payoff_row_count;
        if equations.len() != game.state_count()
            || !equations.as_flattened().iter().all(is_in_range)
        {
            return None;
        }
        let support: Vec<_> =
            (0..game.state_count()).filter(|&state| equations[state] != ZERO_PROBABILITY).collect();
        let matrix = support.iter().map(|&index| match equations[index] {
            UNIT_SUM => vec![IBig::ONE; support.len()],
            tie => {
                support.iter().map(|&state| compute_payoff_difference(game, tie, state)).collect()
            }
        });
        let rhs = |row: usize| (equations[support[row]] == UNIT_SUM).into();
        let solution = BareissFactorization::new(matrix.collect())?.solve(rhs);
        let gcd = compute_gcd(&solution);
        let mut mass = vec![IBig::ZERO; game.state_count()];
        support.iter().zip(solution).for_each(|(&state, value)| mass[state] = value / &gcd);
        Some(mass)
    }

    /// Appends a zero-filled posterior and returns its rows.
    #[inline(always)]
    fn append_slot(&mut self) -> VertexSlot<'_> {
        #[inline(always)]
        fn append_zeros<T: Clone + Default>(values: &mut Vec<T>, count: usize) -> &mut [T] {
            let start = values.len();
            values.resize(start + count, T::default());
            &mut values[start..]
        }
        VertexSlot {
            belief: append_zeros(&mut self.beliefs, self.state_count),
            actions: append_zeros(&mut self.actions, self.type_count),
            payoffs: append_zeros(&mut self.payoffs, self.type_count),
            equations: append_zeros(&mut self.equations, self.state_count),
        }
    }

    fn extend(&mut self, other: &Self) {
        self.beliefs.extend_from_slice(&other.beliefs);
        self.actions.extend_from_slice(&other.actions);
        self.payoffs.extend_from_slice(&other.payoffs);
        self.equations.extend_from_slice(&other.equations);
    }
}

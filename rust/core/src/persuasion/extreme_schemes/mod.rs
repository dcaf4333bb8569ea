//! Enumerates the extreme signalling schemes (W* in Castiglioni et al., 2020): the vertices of the
//! polytope of distributions over candidate posteriors whose mean is the prior.

mod independent_set;
mod search;

use super::Game;
use crate::numeric::exact::{IBig, clear_denominators};
use independent_set::IndependentSet;
pub use search::enumerate_schemes;

/// The extreme schemes in a deterministic order, as a sparse `[scheme][posterior]` matrix of
/// probabilities in compressed sparse row form.
#[derive(Clone, Debug, PartialEq)]
pub struct Schemes {
    /// Scheme `i` occupies `offsets[i]..offsets[i + 1]` of `supports` and `weights`.
    pub offsets: Vec<usize>,
    /// The indices of the posteriors, increasing within each scheme.
    pub supports: Vec<u32>,
    /// The probabilities of those posteriors.
    pub weights: Vec<f64>,
    /// The sender's expected payoffs, as a row-major `[scheme][type]` matrix.
    pub payoffs: Vec<f64>,
}

impl Default for Schemes {
    fn default() -> Self {
        Self { offsets: vec![0], supports: Vec::new(), weights: Vec::new(), payoffs: Vec::new() }
    }
}

impl Schemes {
    /// The number of schemes.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether the list is empty. A complete enumeration never is.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The indices of the posteriors that scheme `index` induces.
    pub fn support(&self, index: usize) -> &[u32] {
        &self.supports[self.offsets[index]..self.offsets[index + 1]]
    }

    /// The probabilities of the posteriors that scheme `index` induces.
    pub fn weights(&self, index: usize) -> &[f64] {
        &self.weights[self.offsets[index]..self.offsets[index + 1]]
    }

    /// Solves for the scheme that induces exactly the beliefs `masses`, as integers proportional to
    /// the probability of each signal and state.
    ///
    /// Returns `None` unless the beliefs are the support of an extreme scheme.
    pub fn solve_joint(game: &Game, masses: &[Vec<IBig>]) -> Option<Vec<Vec<IBig>>> {
        if masses.is_empty() || masses.iter().any(|mass| mass.len() != game.state_count()) {
            return None;
        }
        let mut entries = masses.concat();
        entries.extend(clear_denominators(game.prior()).0);
        let mut set = IndependentSet::new(entries, game.state_count());
        for _ in 1..masses.len() {
            set = set.select_column(0, set.find_pivot_row(0)?);
        }
        let pivot_row = set.find_pivot_row(0).filter(|&row| set.spans_prior(0, row))?;
        let weights = set.solve_positive_weights(0, pivot_row)?;
        let scale =
            |(mass, weight): (&Vec<IBig>, &IBig)| mass.iter().map(|entry| entry * weight).collect();
        Some(masses.iter().zip(&weights).map(scale).collect())
    }

    fn extend(&mut self, other: Self) {
        self.offsets.extend(other.offsets[1..].iter().map(|offset| offset + self.supports.len()));
        self.supports.extend(other.supports);
        self.weights.extend(other.weights);
        self.payoffs.extend(other.payoffs);
    }
}

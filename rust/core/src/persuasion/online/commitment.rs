//! The signaling scheme to which the sender commits for one round, and sampling from it.

use std::sync::Arc;

use super::PosteriorTable;
use crate::numeric::exact::{IBig, normalise_to_floats};
use crate::numeric::math::add_scaled;
use crate::persuasion::Response;

/// One signal of a scheme.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Signal {
    /// The index in a [`PosteriorTable`] of the posterior that the signal induces.
    pub posterior: u32,
    /// The marginal probability of the signal.
    pub probability: f64,
}

impl Signal {
    /// The signal that induces `posterior` and is sent with `probability`.
    #[inline]
    pub fn new(posterior: u32, probability: f64) -> Self {
        Self { posterior, probability }
    }
}

/// The posteriors that a scheme carries, which need not be candidates of the game.
#[derive(Debug)]
pub(super) struct CustomPosteriors {
    pub table: PosteriorTable,
    /// Integers proportional to each posterior. Empty if the learner did not supply them.
    pub masses: Vec<Vec<IBig>>,
    /// The default learner's margin level of each posterior. Empty for other learners.
    pub margin_levels: Vec<usize>,
}

/// A distribution over posteriors whose mean is the prior.
#[derive(Clone, Debug, Default)]
pub struct Commitment {
    /// The signals. A signal index refers to this list.
    pub signals: Vec<Signal>,
    /// The expected rescaled payoff against each type. For Hedge the expectation also covers the
    /// random choice of the scheme.
    pub payoffs: Vec<f64>,
    /// If the first signal is a probe, its index in the spanner or the index of its cell.
    pub probe_index: Option<usize>,
    /// Joint probabilities accumulated over the signals, indexed by state and then by signal.
    cumulative_probabilities: Vec<f64>,
    pub(super) custom_posteriors: Option<Arc<CustomPosteriors>>,
}

impl Commitment {
    /// The scheme with `signals`, whose posteriors are indices into `table`.
    pub fn new(table: &PosteriorTable, signals: impl IntoIterator<Item = Signal>) -> Self {
        let mut commitment = Self::default();
        commitment.set_signals(table, signals);
        commitment
    }

    /// The scheme whose signal i induces posterior i of `table`, with `probabilities[i]`.
    pub(super) fn from_custom_posteriors(
        table: PosteriorTable,
        masses: Vec<Vec<IBig>>,
        margin_levels: Vec<usize>,
        probabilities: impl IntoIterator<Item = f64>,
    ) -> Self {
        let signals = (0..)
            .zip(probabilities)
            .map(|(posterior, probability)| Signal { posterior, probability });
        let commitment = Self::new(&table, signals);
        let custom_posteriors = CustomPosteriors { table, masses, margin_levels };
        Self { custom_posteriors: Some(Arc::new(custom_posteriors)), ..commitment }
    }

    /// The scheme for exact receivers whose posteriors are proportional to `masses`.
    pub(super) fn from_masses(
        table: &PosteriorTable,
        masses: Vec<Vec<IBig>>,
        margin_levels: Vec<usize>,
        probabilities: Vec<f64>,
    ) -> Self {
        let beliefs = masses.iter().flat_map(|mass| normalise_to_floats(mass)).collect();
        let actions =
            masses.iter().flat_map(|mass| Response::Exact.select_actions(&table.game, mass));
        let table = table.with_posteriors(beliefs, actions.map(|action| action as u32).collect());
        Self::from_custom_posteriors(table, masses, margin_levels, probabilities)
    }

    /// Integers proportional to each signal's posterior, if the scheme carries its posteriors.
    pub fn masses(&self) -> Option<&[Vec<IBig>]> {
        self.custom_posteriors.as_ref().map(|custom| &custom.masses[..])
    }

    /// The default learner's margin level of a signal, or 0.
    pub(super) fn get_margin_level(&self, signal_index: usize) -> usize {
        let custom = self.custom_posteriors.as_ref();
        custom.and_then(|custom| custom.margin_levels.get(signal_index).copied()).unwrap_or(0)
    }

    /// Replaces the signals, reusing the allocations.
    pub fn set_signals(
        &mut self,
        table: &PosteriorTable,
        signals: impl IntoIterator<Item = Signal>,
    ) {
        self.signals.clear();
        self.signals.extend(signals);
        self.recompute_derived_values(table);
    }

    /// Recomputes `payoffs` and `cumulative_probabilities` from `signals`.
    pub(super) fn recompute_derived_values(&mut self, table: &PosteriorTable) {
        let table = self.custom_posteriors.as_ref().map_or(table, |custom| &custom.table);
        self.payoffs.clear();
        self.payoffs.resize(table.type_count(), 0.0);
        for signal in &self.signals {
            add_scaled(&mut self.payoffs, signal.probability, table.payoffs(signal.posterior));
        }
        self.cumulative_probabilities.clear();
        let (beliefs, state_count) = (table.beliefs(), table.state_count());
        for state in 0..state_count {
            let mut total = 0.0;
            self.cumulative_probabilities.extend(self.signals.iter().map(|signal| {
                total +=
                    signal.probability * beliefs[signal.posterior as usize * state_count + state];
                total
            }));
        }
    }

    /// The table that the signals index: the scheme's own if it has one, else `game_table`.
    pub fn resolve_table<'a>(&'a self, game_table: &'a PosteriorTable) -> &'a PosteriorTable {
        self.custom_posteriors.as_ref().map_or(game_table, |custom| &custom.table)
    }

    /// Samples a signal index given `state`. `variate` is uniform on [0, the prior of `state`).
    #[inline]
    pub fn sample_signal(&self, state: usize, variate: f64) -> usize {
        let signal_count = self.signals.len();
        invert_cdf(&self.cumulative_probabilities[state * signal_count..][..signal_count], variate)
    }
}

/// The first index at which `cumulative` exceeds `variate`. If rounding leaves none, the last
/// index with positive probability.
#[inline]
pub(super) fn invert_cdf(cumulative: &[f64], variate: f64) -> usize {
    let total = cumulative[cumulative.len() - 1];
    cumulative.partition_point(|&sum| (sum <= variate) & (sum < total))
}

//! Serialization and validation helpers for checkpoints. docs/formats.md defines the fields.
//!
//! A checkpoint refers to a posterior by a key and lists each key's belief once, so it remains
//! valid if the order of the candidate posteriors changes.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Commitment, PosteriorTable, Signal};
use crate::numeric::exact::{IBig, UBig};
use crate::{Error, Result, ensure};

/// The maximum magnitude of a float in a checkpoint.
pub const MAX_MAGNITUDE: f64 = 1e60;
/// The maximum sum of related counters. Larger integers are not exact in `f64`.
pub const MAX_COUNT: u64 = 1 << 53;
/// The valid range of an accumulated frequency, estimate or log-likelihood ratio.
pub const TOTAL_RANGE: RangeInclusive<f64> = -1e30..=1e30;
/// The maximum distance, in each state, between a stored scheme's mean posterior and the prior.
const PRIOR_TOLERANCE: f64 = 1e-6;

/// The serialized form of a [`Commitment`].
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredScheme {
    posteriors: Vec<u32>,
    probabilities: Vec<f64>,
    #[serde(rename = "probe")]
    probe_index: Option<usize>,
    /// If the scheme carries its posteriors, each one's margin level and its proportional integers
    /// in decimal, separated by spaces. `posteriors` is then empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    masses: Vec<(usize, String)>,
}

/// Collects the beliefs of the posteriors to which a checkpoint refers.
pub struct StateWriter<'a> {
    table: &'a PosteriorTable,
    beliefs: BTreeMap<u32, Vec<f64>>,
}

impl<'a> StateWriter<'a> {
    pub(super) fn new(table: &'a PosteriorTable) -> Self {
        Self { table, beliefs: BTreeMap::new() }
    }

    /// The game's table.
    pub(super) fn table(&self) -> &'a PosteriorTable {
        self.table
    }

    /// Records the belief of `posterior` and returns the key to store for it.
    pub fn encode_posterior(&mut self, posterior: u32) -> u32 {
        self.beliefs.entry(posterior).or_insert_with(|| self.table.belief(posterior).to_vec());
        posterior
    }

    /// Applies [`Self::encode_posterior`] to each of `posteriors`.
    pub fn encode_posteriors(&mut self, posteriors: impl IntoIterator<Item = u32>) -> Vec<u32> {
        posteriors.into_iter().map(|posterior| self.encode_posterior(posterior)).collect()
    }

    pub(super) fn encode_scheme(&mut self, scheme: &Commitment) -> StoredScheme {
        let encode_mass = |(index, mass): (usize, &Vec<IBig>)| {
            let entries: Vec<_> = mass.iter().map(IBig::to_string).collect();
            (scheme.get_margin_level(index), entries.join(" "))
        };
        let listed_signals = scheme.signals.iter().filter(|_| scheme.masses().is_none());
        StoredScheme {
            posteriors: self.encode_posteriors(listed_signals.map(|signal| signal.posterior)),
            masses: scheme
                .masses()
                .unwrap_or_default()
                .iter()
                .enumerate()
                .map(encode_mass)
                .collect(),
            probabilities: scheme.signals.iter().map(|signal| signal.probability).collect(),
            probe_index: scheme.probe_index,
        }
    }

    /// The belief of each key that was issued.
    pub(super) fn into_beliefs(self) -> BTreeMap<u32, Vec<f64>> {
        self.beliefs
    }
}

/// Maps the posterior keys of a checkpoint to indices in a [`PosteriorTable`].
pub struct StateReader<'a> {
    table: &'a PosteriorTable,
    posterior_by_key: BTreeMap<u32, u32>,
}

impl<'a> StateReader<'a> {
    pub(super) fn new(table: &'a PosteriorTable, beliefs: BTreeMap<u32, Vec<f64>>) -> Result<Self> {
        let resolve_key = |(key, belief): (u32, Vec<f64>)| {
            let is_index = (key as usize) < table.posterior_count() && table.belief(key) == belief;
            let posterior = if is_index { Some(key) } else { table.find_posterior(&belief) };
            posterior.map(|posterior| (key, posterior)).ok_or_else(|| {
                Error::Invalid(format!(
                    "posteriors[{key}] is {belief:?}; expected a candidate posterior of the game"
                ))
            })
        };
        let posterior_by_key = beliefs.into_iter().map(resolve_key).collect::<Result<_>>()?;
        Ok(Self { table, posterior_by_key })
    }

    /// The index of the posterior that is stored under `key`.
    pub fn decode_posterior(&self, key: u32) -> Result<u32> {
        self.posterior_by_key.get(&key).copied().ok_or_else(|| {
            Error::Invalid(format!("posterior is {key}; expected a key of the field posteriors"))
        })
    }

    /// Applies [`Self::decode_posterior`] to each of `keys`.
    pub fn decode_posteriors(&self, keys: &[u32]) -> Result<Vec<u32>> {
        keys.iter().map(|&key| self.decode_posterior(key)).collect()
    }

    pub(super) fn decode_scheme(&self, stored: &StoredScheme) -> Result<Commitment> {
        let posteriors = self.decode_posteriors(&stored.posteriors)?;
        let signal_count = posteriors.len() + stored.masses.len();
        validate_row("probabilities", &stored.probabilities, signal_count, 0.0..=1.001)?;
        let mut scheme = if stored.masses.is_empty() {
            let pairs = posteriors.into_iter().zip(&stored.probabilities);
            let signals = pairs.map(|(posterior, &probability)| Signal { posterior, probability });
            Commitment::new(self.table, signals)
        } else {
            ensure!(
                posteriors.is_empty(),
                "a scheme has both posteriors and masses; expected one of them"
            );
            let masses = stored.masses.iter().map(|(_, text)| self.parse_mass(text));
            let levels = stored.masses.iter().map(|&(level, _)| level).collect();
            Commitment::from_masses(
                self.table,
                masses.collect::<Result<_>>()?,
                levels,
                stored.probabilities.clone(),
            )
        };
        let table = scheme.resolve_table(self.table);
        for (state, prior) in table.prior().iter().enumerate() {
            let joint_probabilities = (scheme.signals.iter())
                .map(|signal| signal.probability * table.belief(signal.posterior)[state]);
            let mean: f64 = joint_probabilities.sum();
            ensure!(
                (mean - prior).abs() < PRIOR_TOLERANCE,
                "a scheme's mean posterior is {mean} in state {state}; expected the prior, {prior}"
            );
        }
        scheme.probe_index = stored.probe_index;
        Ok(scheme)
    }

    fn parse_mass(&self, text: &str) -> Result<Vec<IBig>> {
        let state_count = self.table.state_count();
        let entries = text.split(' ').map(|entry| entry.parse::<UBig>().ok().map(IBig::from));
        let is_valid = |mass: &Vec<IBig>| {
            mass.len() == state_count && mass.iter().any(|entry| !entry.is_zero())
        };
        entries.collect::<Option<_>>().filter(is_valid).ok_or_else(|| {
            Error::Invalid(format!(
                "masses has {text:?}; expected {state_count} non-negative integers, not all zero"
            ))
        })
    }
}

/// Deserializes a checkpoint struct, reporting a mismatch as [`Error::Invalid`].
pub fn deserialize_state<T: DeserializeOwned>(state: Value) -> Result<T> {
    serde_json::from_value(state).map_err(|error| Error::Invalid(error.to_string()))
}

/// Checks that the field `name` has a value in `range`.
pub fn validate_number(name: &str, value: f64, range: RangeInclusive<f64>) -> Result<()> {
    let (min, max) = (range.start(), range.end());
    ensure!(range.contains(&value), "{name} is {value:?}; expected a number in [{min:?}, {max:?}]");
    Ok(())
}

/// Checks that the field `name` has `length` entries, all in `range`.
pub fn validate_row(
    name: &str,
    row: &[f64],
    length: usize,
    range: RangeInclusive<f64>,
) -> Result<()> {
    ensure!(row.len() == length, "{name} has {} entries; expected {length}", row.len());
    match row.iter().position(|value| !range.contains(value)) {
        Some(index) => validate_number(&format!("{name}[{index}]"), row[index], range),
        None => Ok(()),
    }
}

/// Checks that the sum of the counters in the field `name` is at most [`MAX_COUNT`].
pub fn validate_counts(name: &str, counts: impl IntoIterator<Item = u64>) -> Result<()> {
    let total = counts.into_iter().fold(0, u64::saturating_add);
    ensure!(total <= MAX_COUNT, "the sum of {name} is {total}; expected at most {MAX_COUNT}");
    Ok(())
}

//! A mixed sender policy with exact rational probabilities.

use dashu_base::BitTest;

use crate::cheap_talk::Game;
use crate::cheap_talk::equilibrium::best_response::PrefixSums;
use crate::numeric::exact::{self, IBig, Rational, UBig, ratio, to_float};
use crate::{Error, Result, ensure};

/// The messages that one state sends, ascending, with their probabilities.
type SparseRow = Vec<(u32, Rational)>;

/// Each state's probabilities of the messages.
#[derive(Clone, Debug)]
pub struct ExactPolicy {
    rows: Vec<SparseRow>,
    /// The least common denominator of all the probabilities.
    denominator: UBig,
}

impl ExactPolicy {
    /// Validates `rows`. Over a common denominator, the probabilities may take at most `limit`
    /// 64-bit words.
    pub fn new(game: &Game, rows: Vec<SparseRow>, limit: u64) -> Result<Self> {
        let (row_count, state_count) = (rows.len(), game.state_count());
        ensure!(
            row_count == state_count,
            "policy has {row_count} entries; it needs {state_count}, one for each state"
        );
        let entry_count: usize = rows.iter().map(Vec::len).sum();
        let mut policy = Self { rows: Vec::with_capacity(state_count), denominator: UBig::ONE };
        for (state, row) in rows.into_iter().enumerate() {
            let row = normalize_row(state, row, game.message_count())?;
            if row.len() > 1 {
                let row_probabilities = row.iter().map(|(_, probability)| probability.clone());
                let row_probabilities: Vec<_> =
                    row_probabilities.chain([ratio(1, policy.denominator)]).collect();
                policy.denominator = exact::clear_denominators(&row_probabilities).1;
            }
            if entry_count as u64 * (policy.denominator.bit_len() as u64 / 64) > limit {
                return Err(Error::Limit(format!(
                    "over one denominator, policy's probabilities take more than limit={limit} \
                     words; raise limit, give shorter fractions, or use measure for gains in floats"
                )));
            }
            policy.rows.push(row);
        }
        Ok(policy)
    }

    /// The probabilities by state and message.
    pub(super) fn to_dense(&self, message_count: usize) -> Vec<Vec<Rational>> {
        let mut table = vec![vec![Rational::ZERO; message_count]; self.rows.len()];
        for (dense, sparse) in table.iter_mut().zip(&self.rows) {
            sparse
                .iter()
                .for_each(|(message, probability)| dense[*message as usize] = probability.clone());
        }
        table
    }

    /// Whether the policy has `state_count` rows and only messages below `message_count`.
    pub(super) fn has_shape(&self, state_count: usize, message_count: usize) -> bool {
        let mut messages = self.rows.iter().flatten().map(|&(message, _)| message as usize);
        self.rows.len() == state_count && messages.all(|message| message < message_count)
    }

    /// The probability of `message` in `state`, which must be positive.
    pub(super) fn probability(&self, state: usize, message: u32) -> &Rational {
        let row = &self.rows[state];
        &row[row.partition_point(|entry| entry.0 < message)].1
    }

    /// Splits the prior among the messages. Returns the entries sorted by message, each entry's
    /// message, and the factor by which the integer weights were multiplied.
    pub(super) fn split_prior(&self, support: &PrefixSums) -> (PrefixSums, Vec<u32>, IBig) {
        let PrefixSums { states, probabilities, weights, .. } = support;
        let entries =
            |index: usize| self.rows[states[index]].iter().map(move |entry| (index, entry));
        let mut entries: Vec<_> = support.indices().flat_map(entries).collect();
        entries.sort_by_key(|(_, (message, _))| *message);
        let weighted_entries = entries.iter().map(|&(index, (_, probability))| {
            let weight = &self.denominator / probability.denominator() * probability.numerator();
            (states[index], probabilities[index] * to_float(probability), weight * &weights[index])
        });
        let sent = entries.iter().map(|(_, (message, _))| *message).collect();
        (
            PrefixSums::new(support.grid.clone(), weighted_entries),
            sent,
            self.denominator.clone().into(),
        )
    }
}

/// Validates a row, rescales it to sum to exactly one, and drops its zeros.
fn normalize_row(state: usize, row: SparseRow, message_count: usize) -> Result<SparseRow> {
    let max_message = message_count - 1;
    for (message, probability) in &row {
        ensure!(
            *message as usize <= max_message,
            "policy[{state}] is {message}; messages run from 0 to {max_message}"
        );
        ensure!(
            *probability >= Rational::ZERO,
            "policy[{state}][{message}] is {probability}; it must not be negative"
        );
    }
    if matches!(&row[..], [(_, probability)] if probability.is_one()) {
        return Ok(row);
    }
    ensure!(row.is_sorted_by(|a, b| a.0 < b.0), "policy[{state}] must list its messages in order");
    let (sent, row_probabilities): (Vec<_>, _) = row.into_iter().unzip();
    let row_probabilities =
        exact::validate_distribution(&format!("policy[{state}]"), row_probabilities)?;
    Ok(sent
        .into_iter()
        .zip(row_probabilities)
        .filter(|(_, probability)| !probability.is_zero())
        .collect())
}

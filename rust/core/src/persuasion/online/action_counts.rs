//! Counts of the actions observed at each posterior: the sufficient statistic of partial feedback.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::checkpoint::validate_counts;
use super::{PosteriorTable, StateReader, StateWriter};
use crate::numeric::exact::{IBig, normalise_to_floats};
use crate::{Result, TaskContext, ensure};

/// The observations at one belief of an action log.
#[derive(Clone, Debug)]
pub struct LogEntry {
    /// Integers proportional to the belief, one for each state.
    pub mass: Vec<IBig>,
    /// The number of observations of each action.
    pub counts: Vec<u64>,
}

/// The observations at one candidate posterior, or at other beliefs that share their `actions`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ActionCounts {
    /// The index of the posterior, if the belief is a candidate.
    pub posterior: Option<u32>,
    /// The best response of each type. A checkpoint omits it for a candidate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<u32>,
    /// The number of observations of each action.
    pub counts: Vec<u64>,
    /// The most recent part of `counts`, which change detection has not yet accepted.
    #[serde(rename = "recent")]
    pub recent_counts: Vec<u64>,
}

/// [`ActionCounts`] for every observed posterior, in order of first observation.
#[derive(Clone, Debug, Default)]
pub struct ActionCountTable {
    pub(super) rows: Vec<ActionCounts>,
    row_by_posterior: FxHashMap<u32, usize>,
}

impl ActionCountTable {
    /// Aggregates `log`. A belief that equals a candidate posterior up to rounding is counted as
    /// that candidate, which preserves the receivers' ties.
    pub fn from_log(table: &PosteriorTable, log: &[LogEntry], task: &TaskContext) -> Result<Self> {
        let (mut output, mut row_by_actions) = (Self::default(), FxHashMap::default());
        let (state_count, action_count) = (table.state_count(), table.action_count());
        for (index, LogEntry { mass, counts }) in log.iter().enumerate() {
            task.check_cancelled()?;
            ensure!(
                mass.len() == state_count
                    && mass.iter().all(|entry| *entry >= IBig::ZERO)
                    && mass.iter().any(|entry| !entry.is_zero()),
                "log[{index}].mass is {mass:?}; expected {state_count} non-negative integers, not all zero"
            );
            ensure!(
                counts.len() == action_count,
                "log[{index}].counts has {} entries; expected {action_count}",
                counts.len()
            );
            let row_index = match table.find_posterior(&normalise_to_floats(mass)) {
                Some(posterior) => output.find_or_insert_row(posterior, table),
                None => {
                    let actions = table.response.select_actions(&table.game, mass);
                    *row_by_actions
                        .entry(actions.into_iter().map(|action| action as u32).collect::<Vec<_>>())
                        .or_insert_with_key(|actions| output.push_row(None, actions.clone(), table))
                }
            };
            for (total, &count) in output.rows[row_index].counts.iter_mut().zip(counts) {
                *total = total.saturating_add(count);
            }
        }
        validate_counts("counts", output.flat_counts())?;
        Ok(output)
    }

    /// One row for each observed posterior.
    pub fn rows(&self) -> &[ActionCounts] {
        &self.rows
    }

    /// The counts, indexed by row and then by action.
    pub fn flat_counts(&self) -> impl Iterator<Item = u64> {
        self.rows.iter().flat_map(|row| &row.counts).copied()
    }

    /// The total number of observations.
    pub fn observation_count(&self) -> u64 {
        self.flat_counts().sum()
    }

    /// Counts one observation of `action` at `posterior`.
    pub fn record_action(&mut self, posterior: u32, action: u32, table: &PosteriorTable) {
        let row_index = self.find_or_insert_row(posterior, table);
        self.rows[row_index].counts[action as usize] += 1;
        self.rows[row_index].recent_counts[action as usize] += 1;
    }

    fn find_or_insert_row(&mut self, posterior: u32, table: &PosteriorTable) -> usize {
        self.row_by_posterior.get(&posterior).copied().unwrap_or_else(|| {
            self.row_by_posterior.insert(posterior, self.rows.len());
            self.push_row(Some(posterior), table.actions(posterior).to_vec(), table)
        })
    }

    /// Appends a row of zero counts and returns its index.
    pub(super) fn push_row(
        &mut self,
        posterior: Option<u32>,
        actions: Vec<u32>,
        table: &PosteriorTable,
    ) -> usize {
        let counts = vec![0; table.action_count()];
        self.rows.push(ActionCounts { posterior, actions, recent_counts: counts.clone(), counts });
        self.rows.len() - 1
    }

    pub(super) fn encode_rows(&self, writer: &mut StateWriter) -> Vec<ActionCounts> {
        let encode_row = |row: &ActionCounts| ActionCounts {
            posterior: row.posterior.map(|posterior| writer.encode_posterior(posterior)),
            actions: if row.posterior.is_some() { Vec::new() } else { row.actions.clone() },
            counts: row.counts.clone(),
            recent_counts: row.recent_counts.clone(),
        };
        self.rows.iter().map(encode_row).collect()
    }

    pub(super) fn decode_rows(
        mut rows: Vec<ActionCounts>,
        reader: &StateReader,
        table: &PosteriorTable,
    ) -> Result<Self> {
        let (type_count, action_count) = (table.type_count(), table.action_count());
        let mut row_by_posterior = FxHashMap::default();
        for (index, row) in rows.iter_mut().enumerate() {
            let ActionCounts { posterior, actions, counts, recent_counts } = row;
            if let Some(posterior) = posterior {
                *posterior = reader.decode_posterior(*posterior)?;
                *actions = table.actions(*posterior).to_vec();
                row_by_posterior.insert(*posterior, index);
            }
            ensure!(
                actions.len() == type_count
                    && actions.iter().all(|&action| (action as usize) < action_count),
                "tallies[{index}].actions is {actions:?}; expected {type_count} indices below {action_count}"
            );
            ensure!(
                [counts.len(), recent_counts.len()] == [action_count; 2]
                    && recent_counts.iter().zip(&*counts).all(|(recent, total)| recent <= total),
                "tallies[{index}] has counts={counts:?} and recent={recent_counts:?}; expected \
                 {action_count} entries in each, with recent at most counts"
            );
        }
        let output = Self { rows, row_by_posterior };
        validate_counts("counts", output.flat_counts())?;
        Ok(output)
    }
}

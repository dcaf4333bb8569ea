//! The columnar list of a game's pure equilibria, sorted by information.

use std::iter::repeat_n;
use std::ops::Range;

use rayon::prelude::*;

use super::connected::PartitionList;
use super::enumeration::MeasuredProfile;
use super::profile::ProfileEvaluator;
use crate::cheap_talk::Partition;
use crate::cheap_talk::metrics::Measures;
use crate::{Result, TaskContext};

/// Up to this many rows are measured on the calling thread.
const MAX_SEQUENTIAL_ROWS: usize = 4096;

/// Pure equilibria in descending order of information, one row each.
#[derive(Clone, Debug, Default)]
pub struct EquilibriumTable {
    /// The number of pools of each row.
    pub pool_counts: Vec<u32>,
    /// The pool sizes of all rows, concatenated. Only states of positive probability count.
    pub pool_sizes: Vec<u32>,
    /// The policies of all rows, concatenated, or `None` if the pools are connected by construction.
    pub policies: Option<Vec<u32>>,
    /// The information and payoffs of each row.
    pub measures: Vec<Measures>,
}

impl EquilibriumTable {
    pub(super) fn from_partitions(
        list: &PartitionList,
        support: &[usize],
        evaluator: &ProfileEvaluator,
        task: &TaskContext,
    ) -> Result<Self> {
        let get_pools = |row: usize| list.offsets[row]..list.offsets[row + 1];
        let measure_row = |row: usize| {
            task.check_cancelled()?;
            let sizes = &list.pool_sizes[get_pools(row)];
            let ranges = list_message_ranges(sizes, &list.merges_with_previous[get_pools(row)]);
            Ok((evaluator.measure_policy(support.iter().copied().zip(ranges)), row))
        };
        let row_count = list.offsets.len() - 1;
        let mut rows: Vec<_> = if row_count <= MAX_SEQUENTIAL_ROWS {
            (0..row_count).map(measure_row).collect::<Result<_>>()?
        } else {
            (0..row_count).into_par_iter().map(measure_row).collect::<Result<_>>()?
        };
        sort_by_information(&mut rows, |(measures, _)| measures);
        let mut table = Self::default();
        for (measures, row) in rows {
            table.push_row(&list.pool_sizes[get_pools(row)], measures);
        }
        Ok(table)
    }

    pub(super) fn from_profiles(mut rows: Vec<MeasuredProfile>, support: &[usize]) -> Self {
        sort_by_information(&mut rows, |row| &row.measures);
        let (mut table, mut policies) = (Self::default(), Vec::new());
        for MeasuredProfile { profile, measures } in rows {
            let messages: Vec<_> =
                support.iter().map(|&state| profile.pooling.policy[state]).collect();
            table.push_row(
                &Partition::from_policy(&messages, &vec![1.0; messages.len()]).sizes,
                measures,
            );
            policies.extend(profile.pooling.policy);
        }
        Self { policies: Some(policies), ..table }
    }

    fn push_row(&mut self, pool_sizes: &[u32], measures: Measures) {
        self.pool_counts.push(pool_sizes.len() as u32);
        self.pool_sizes.extend_from_slice(pool_sizes);
        self.measures.push(measures);
    }
}

fn sort_by_information<T>(rows: &mut [T], get_measures: impl Fn(&T) -> &Measures) {
    let get_information = |row: &T| get_measures(row).information.unwrap_or(0.0);
    rows.sort_by(|a, b| get_information(b).total_cmp(&get_information(a)));
}

/// Yields the messages of each state, where merged pools mix over all of their messages.
fn list_message_ranges(
    sizes: &[u32],
    merges_with_previous: &[bool],
) -> impl Iterator<Item = Range<u32>> {
    (0..sizes.len()).flat_map(|pool| {
        let starts_group = |&index: &usize| !merges_with_previous[index];
        let start = (0..=pool).rfind(starts_group).unwrap_or(0);
        let end = (pool + 1..sizes.len()).find(starts_group).unwrap_or(sizes.len());
        repeat_n(start as u32..end as u32, sizes[pool] as usize)
    })
}

//! Converts records to named NumPy columns, in the forms of `pyalgotalk._io.frames.Columns`.

use numpy::{Element, PyArray1};
use pyalgotalk_core::cheap_talk::{Experiment, Run, SenderSnapshot, Snapshot, TracedPeriod};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::Array;

/// A `ListColumn`: the concatenated items, and the length of each list.
pub type FloatLists<'py> = (Array<'py, f64>, Array<'py, i64>);

#[derive(IntoPyObject)]
struct NullableColumn<'py> {
    values: Array<'py, f64>,
    is_valid: Array<'py, bool>,
}

/// Builds columns with one entry for each of `rows`.
struct ColumnBuilder<'a, 'py, T> {
    columns: Bound<'py, PyDict>,
    rows: &'a [T],
}

impl<'a, 'py, T> ColumnBuilder<'a, 'py, T> {
    fn new(py: Python<'py>, rows: &'a [T]) -> Self {
        Self { columns: PyDict::new(py), rows }
    }

    fn collect_values<V: Element>(&self, get_value: impl Fn(&T) -> V) -> Array<'py, V> {
        PyArray1::from_iter(self.columns.py(), self.rows.iter().map(get_value))
    }

    fn add_column<V: Element>(&self, name: &str, get_value: impl Fn(&T) -> V) -> PyResult<()> {
        self.columns.set_item(name, self.collect_values(get_value))
    }

    fn add_nullable(&self, name: &str, get_value: &dyn Fn(&T) -> Option<f64>) -> PyResult<()> {
        let values = self.collect_values(|row| get_value(row).unwrap_or_default());
        let is_valid = self.collect_values(|row| get_value(row).is_some());
        self.columns.set_item(name, NullableColumn { values, is_valid })
    }

    fn add_lists(&self, name: &str, get_list: impl Fn(&T) -> &[u32]) -> PyResult<()> {
        let items = self.rows.iter().flat_map(&get_list).map(|&item| item as i32).collect();
        let lengths = self.collect_values(|row| get_list(row).len() as i64);
        self.columns.set_item(name, (PyArray1::from_vec(self.columns.py(), items), lengths))
    }

    fn add_measures(&self, get_snapshot: impl Fn(&T) -> &Snapshot) -> PyResult<()> {
        self.add_lists("pools", |row| &get_snapshot(row).partition.sizes)?;
        for (index, name) in Snapshot::MEASURE_NAMES.iter().enumerate() {
            self.add_nullable(name, &|row| get_snapshot(row).measure_values()[index])?;
        }
        Ok(())
    }

    fn add_policy(&self, get_snapshot: impl Fn(&T) -> &Snapshot) -> PyResult<()> {
        self.add_column("pool_count", |row| get_snapshot(row).partition.sizes.len() as i64)?;
        self.add_column("top_pool", |row| i64::from(get_snapshot(row).partition.top_pool()))?;
        self.add_column("bottom_pool", |row| i64::from(get_snapshot(row).partition.bottom_pool()))?;
        self.add_column("connected", |row| get_snapshot(row).partition.is_connected())?;
        self.add_column("inflation", |row| {
            let snapshot = get_snapshot(row);
            if snapshot.has_one_sender() { snapshot.inflation } else { f64::NAN }
        })?;
        self.add_column("noise", |row| get_snapshot(row).noise)?;
        self.add_lists("policy", |row| &get_snapshot(row).policy)?;
        self.add_lists("monotone_policy", |row| &get_snapshot(row).partition.labels)
    }

    /// Adds the columns of each sender of a game that lists them.
    /// They are floats, so that they can be null in the rows of a game with fewer senders.
    fn add_senders(
        &self,
        sender_count: usize,
        get_snapshot: impl Fn(&T) -> &Snapshot,
    ) -> PyResult<()> {
        type Getter = fn(&SenderSnapshot) -> Option<f64>;
        const COLUMNS: [(&str, Getter); 8] = [
            ("sender_#_information", |sender| sender.information),
            ("sender_#_payoff", |sender| Some(sender.payoff)),
            ("greedy_sender_#_payoff", |sender| Some(sender.greedy_payoff)),
            ("sender_#_pool_count", |sender| Some(sender.pool_count.into())),
            ("sender_#_top_pool", |sender| Some(sender.top_pool.into())),
            ("sender_#_bottom_pool", |sender| Some(sender.bottom_pool.into())),
            ("sender_#_inflation", |sender| Some(sender.inflation)),
            ("sender_#_noise", |sender| Some(sender.noise)),
        ];
        for sender in 0..sender_count {
            for (pattern, get_value) in COLUMNS {
                let name = pattern.replace('#', &sender.to_string());
                self.add_nullable(&name, &|row| get_value(get_snapshot(row).senders.get(sender)?))?;
            }
        }
        Ok(())
    }
}

fn count_listed_senders(runs: &[Run]) -> usize {
    runs.iter().map(|run| run.last.senders.len()).max().unwrap_or(0)
}

/// A row for each run.
pub fn convert_runs<'py>(py: Python<'py>, runs: &[Run]) -> PyResult<Bound<'py, PyDict>> {
    let builder = ColumnBuilder::new(py, runs);
    builder.add_column("run", |run| run.number as i64)?;
    builder.add_measures(|run| &run.last)?;
    builder.add_column("converged", |run| run.converged)?;
    builder.add_column("last_change", |run| run.checkpoint.statistics.last_change as i64)?;
    builder.add_column("periods_played", |run| run.checkpoint.statistics.period_count as i64)?;
    builder.add_column("is_equilibrium", |run| run.is_equilibrium)?;
    builder.add_column("sender_gain", |run| run.gains.sender)?;
    builder.add_column("receiver_gain", |run| run.gains.receiver)?;
    builder.add_policy(|run| &run.last)?;
    for (index, name) in Snapshot::MEASURE_NAMES.iter().enumerate() {
        builder.add_nullable(&format!("mean_{name}"), &|run| {
            run.checkpoint.averages.measures[index].value()
        })?;
    }
    builder.add_nullable("mean_top_pool", &|run| run.checkpoint.averages.top_pool.value())?;
    builder.add_nullable("separating_share", &|run| run.checkpoint.averages.separating.value())?;
    builder.add_nullable("upper_pool_share", &|run| run.checkpoint.averages.upper_pool.value())?;
    builder.add_nullable("lower_pool_position", &|run| {
        run.checkpoint.averages.lower_pool_position.value()
    })?;
    builder.add_column("partition_changes", |run| {
        run.checkpoint.statistics.partition_changes as i64
    })?;
    for (player, name) in ["average_sender_payoff", "average_receiver_payoff"].iter().enumerate() {
        builder.add_nullable(name, &|run| {
            let statistics = run.checkpoint.statistics;
            let totals = statistics.payoff_totals.filter(|_| statistics.period_count > 0)?;
            let is_defined = player == 1 || run.last.has_one_sender();
            is_defined.then(|| totals[player] / statistics.period_count as f64)
        })?;
    }
    builder.add_lists("induced_pools", |run| &run.induced_partition.sizes)?;
    builder.add_column("induced_pool_count", |run| run.induced_partition.sizes.len() as i64)?;
    builder.add_column("induced_top_pool", |run| i64::from(run.induced_partition.top_pool()))?;
    builder.add_nullable("residual", &|run| Some(run.linearization.as_ref()?.residual))?;
    let sender_count = count_listed_senders(runs);
    builder.add_senders(sender_count, |run| &run.last)?;
    for sender in 0..sender_count {
        builder.add_nullable(&format!("sender_{sender}_gain"), &|run| {
            run.sender_gains.get(sender).copied()
        })?;
        builder.add_nullable(&format!("average_sender_{sender}_payoff"), &|run| {
            let period_count =
                Some(run.checkpoint.statistics.period_count).filter(|&count| count > 0)?;
            Some(run.checkpoint.extended.as_ref()?.sender_totals.get(sender)? / period_count as f64)
        })?;
        for (index, name) in ["information", "payoff"].iter().enumerate() {
            builder.add_nullable(&format!("mean_sender_{sender}_{name}"), &|run| {
                run.checkpoint.averages.senders.get(sender)?[index].value()
            })?;
        }
    }
    Ok(builder.columns)
}

/// A row for each run and each partition that it visited.
pub fn convert_partition_times<'py>(py: Python<'py>, runs: &[Run]) -> PyResult<Bound<'py, PyDict>> {
    let mut rows = Vec::new();
    for run in runs {
        let entries =
            run.checkpoint.partition_times.iter().flat_map(|times| times.to_sorted_entries());
        rows.extend(entries.map(|(partition, periods)| (run.number, partition, *periods)));
    }
    let builder = ColumnBuilder::new(py, &rows);
    builder.add_column("run", |&(number, ..)| number as i64)?;
    builder.add_lists("pools", |(_, partition, _)| &partition.sizes)?;
    builder.add_column("periods", |&(.., periods)| periods as i64)?;
    builder.add_lists("monotone_policy", |(_, partition, _)| &partition.labels)?;
    Ok(builder.columns)
}

/// A row for each run and snapshot.
pub fn convert_snapshots<'py>(py: Python<'py>, runs: &[Run]) -> PyResult<Bound<'py, PyDict>> {
    let rows =
        runs.iter().flat_map(|run| run.snapshots.iter().map(|snapshot| (run.number, snapshot)));
    let rows: Vec<_> = rows.collect();
    let builder = ColumnBuilder::new(py, &rows);
    builder.add_column("run", |&(number, _)| number as i64)?;
    builder.add_column("period", |(_, snapshot)| snapshot.period as i64)?;
    builder.add_measures(|(_, snapshot)| snapshot)?;
    builder.add_policy(|(_, snapshot)| snapshot)?;
    builder.add_senders(count_listed_senders(runs), |(_, snapshot)| snapshot)?;
    Ok(builder.columns)
}

/// A row for each period of a run of `experiment`.
pub fn convert_trace<'py>(
    py: Python<'py>,
    periods: &[TracedPeriod],
    experiment: &Experiment,
) -> PyResult<Bound<'py, PyDict>> {
    let (builder, game) = (ColumnBuilder::new(py, periods), &experiment.game);
    let earlier_games = experiment.before.iter().filter_map(|phase| phase.game.as_ref());
    let games: Vec<_> = earlier_games.chain([game]).collect();
    let has_sender_signal = games.iter().any(|game| game.sender_signal().is_some());
    builder.add_column("state", |period| period.state as i64)?;
    if games.iter().any(|game| game.receiver_signal().is_some()) {
        builder.add_column("receiver_signal", |period| period.receiver_signal as i64)?;
    }
    if game.is_multi_sender() {
        builder.add_column("action", |period| period.action)?;
        builder.add_column("receiver_payoff", |period| period.receiver_payoff)?;
        for index in 0..game.shape().sender_count {
            let format_name = |name| format!("sender_{index}_{name}");
            if has_sender_signal {
                builder.add_column(&format_name("signal"), |period| {
                    period.senders[index].observation as i64
                })?;
            }
            builder.add_column(&format_name("message"), |period| {
                period.senders[index].message as i64
            })?;
            builder.add_column(&format_name("payoff"), |period| period.senders[index].payoff)?;
            builder.add_column(&format_name("noise"), |period| period.senders[index].noise)?;
            builder.add_column(&format_name("q"), |period| period.senders[index].value)?;
            builder
                .add_column(&format_name("greedy"), |period| period.senders[index].greedy as i64)?;
        }
        return Ok(builder.columns);
    }
    if has_sender_signal {
        builder.add_column("sender_signal", |period| {
            period.senders.first().map_or(period.state, |sender| sender.observation) as i64
        })?;
    }
    builder.add_column("message", |period| period.message as i64)?;
    builder.add_column("action", |period| period.action)?;
    builder.add_column("sender_payoff", |period| period.sender_payoff)?;
    builder.add_column("receiver_payoff", |period| period.receiver_payoff)?;
    builder.add_column("noise", |period| period.noise)?;
    builder.add_column("q", |period| period.value)?;
    builder.add_column("greedy", |period| period.greedy as i64)?;
    Ok(builder.columns)
}

/// Each list is freed as soon as it has been copied.
pub fn concatenate_lists(py: Python<'_>, lists: Vec<Vec<f64>>) -> FloatLists<'_> {
    let lengths = PyArray1::from_iter(py, lists.iter().map(|list| list.len() as i64));
    let mut items = Vec::with_capacity(lists.iter().map(Vec::len).sum());
    lists.into_iter().for_each(|list| items.extend(list));
    (PyArray1::from_vec(py, items), lengths)
}

//! The result of a simulation as Python receives it, and the checkpoints that it sends back.

use std::mem::take;

use numpy::PyReadonlyArray1;
use pyalgotalk_core::cheap_talk::{Checkpoint, Options, Run};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::columns::{self, FloatLists};
use crate::convert::from_json;
use crate::errors::InputError;

/// Every list column has one list for each run. What `Options` excludes is `None` or empty.
#[derive(IntoPyObject)]
pub struct SimulationOutput<'py> {
    runs: Bound<'py, PyDict>,
    snapshots: Option<Bound<'py, PyDict>>,
    partition_times: Option<Bound<'py, PyDict>>,
    jacobians: FloatLists<'py>,
    actions: FloatLists<'py>,
    action_probabilities: FloatLists<'py>,
    window_totals: FloatLists<'py>,
    sender_values: FloatLists<'py>,
    receiver_values: FloatLists<'py>,
    /// Each run's checkpoint as JSON, without the values above.
    checkpoints: Option<Vec<String>>,
}

impl<'py> SimulationOutput<'py> {
    pub fn new(py: Python<'py>, mut runs: Vec<Run>, options: Options) -> PyResult<Self> {
        let run_columns = columns::convert_runs(py, &runs)?;
        let mut take_lists = |take_list: fn(&mut Run) -> Vec<f64>| {
            columns::concatenate_lists(py, runs.iter_mut().map(take_list).collect())
        };
        let serialize =
            |run: &Run| serde_json::to_string(&run.checkpoint).expect("all keys are text");
        Ok(Self {
            runs: run_columns,
            jacobians: take_lists(|run| {
                run.linearization.take().map_or(Vec::new(), |map| map.jacobian)
            }),
            actions: take_lists(|run| take(&mut run.actions)),
            action_probabilities: take_lists(|run| take(&mut run.action_probabilities)),
            window_totals: take_lists(|run| take(&mut run.window_totals)),
            sender_values: take_lists(|run| take(&mut run.checkpoint.sender.values)),
            receiver_values: take_lists(|run| take(&mut run.checkpoint.receiver.values)),
            snapshots: options
                .keeps_details
                .then(|| columns::convert_snapshots(py, &runs))
                .transpose()?,
            partition_times: options
                .keeps_details
                .then(|| columns::convert_partition_times(py, &runs))
                .transpose()?,
            checkpoints: options.keeps_agents.then(|| runs.iter().map(serialize).collect()),
        })
    }
}

/// The fields of [`SimulationOutput`] from which runs continue. The values are concatenated.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SavedRuns<'py> {
    checkpoints: Vec<String>,
    sender_values: PyReadonlyArray1<'py, f64>,
    receiver_values: PyReadonlyArray1<'py, f64>,
}

impl SavedRuns<'_> {
    pub fn parse(&self) -> PyResult<Vec<Checkpoint>> {
        let (senders, receivers) =
            (self.sender_values.as_slice()?, self.receiver_values.as_slice()?);
        let run_count = self.checkpoints.len();
        let copy_row = |values: &[f64], run: usize| {
            let length = values.len() / run_count;
            values[run * length..][..length].to_vec()
        };
        let parse_checkpoint = |(run, json): (usize, &String)| {
            let mut checkpoint: Checkpoint = from_json(json.as_bytes()).map_err(|error| {
                InputError::new_err(format!("checkpoint {run} is invalid: {error}"))
            })?;
            checkpoint.sender.values = copy_row(senders, run);
            checkpoint.receiver.values = copy_row(receivers, run);
            Ok(checkpoint)
        };
        self.checkpoints.iter().enumerate().map(parse_checkpoint).collect()
    }
}

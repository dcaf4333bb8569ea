//! Python objects as the core's custom players.

use std::sync::Arc;

use numpy::{PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use pyalgotalk_core::Result;
use pyalgotalk_core::cheap_talk::agents::custom::{Player, PlayerFactory};
use pyalgotalk_core::cheap_talk::{Experiment, Receiver, Sender};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::from_json;
use crate::errors::to_callback_error;

struct PythonPlayer(Py<PyAny>);

impl Player for PythonPlayer {
    fn get_policy(&mut self) -> Result<(Vec<f64>, usize)> {
        Python::attach(|py| {
            let policy = self.0.bind(py).call_method0(intern!(py, "policy"))?;
            let table = policy.cast_into::<PyArray2<f64>>()?;
            Ok((table.to_vec()?, table.shape()[1]))
        })
        .map_err(to_callback_error)
    }

    fn update(&mut self, state: usize, message: usize, action: f64, payoff: f64) -> Result<()> {
        let arguments = (state, message, action, payoff);
        Python::attach(|py| self.0.call_method1(py, intern!(py, "learn"), arguments).map(drop))
            .map_err(to_callback_error)
    }
}

fn wrap_factory(factory: Py<PyAny>) -> PlayerFactory {
    Arc::new(move |run, sender| {
        let player =
            Python::attach(|py| factory.call1(py, (run, sender))).map_err(to_callback_error)?;
        Ok(Box::new(PythonPlayer(player)))
    })
}

/// An experiment as JSON, with the factories of its Python players.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ExperimentInput<'py> {
    json: Bound<'py, PyBytes>,
    /// For each phase, one for each specification of a sender, and then the receiver's.
    factories: Vec<Vec<Option<Py<PyAny>>>>,
}

impl ExperimentInput<'_> {
    pub fn parse(self) -> PyResult<Experiment> {
        let mut experiment: Experiment = from_json(self.json.as_bytes())?;
        let Experiment { before, sender, receiver, .. } = &mut experiment;
        let earlier =
            before.iter_mut().map(|phase| (phase.sender.as_mut(), phase.receiver.as_mut()));
        let phases = earlier.chain([(Some(sender), Some(receiver))]);
        for ((sender, receiver), mut factories) in phases.zip(self.factories) {
            let receiver_factory = factories.pop().flatten();
            let senders = match sender {
                Some(Sender::Each(members)) => members.iter_mut().collect(),
                sender => Vec::from_iter(sender),
            };
            for (sender, factory) in senders.into_iter().zip(factories) {
                if let Sender::Custom(custom) = sender {
                    custom.factory = factory.map(wrap_factory);
                }
            }
            if let Some(Receiver::Custom(custom)) = receiver {
                custom.factory = receiver_factory.map(wrap_factory);
            }
        }
        Ok(experiment)
    }
}

/// Runs `work`. With Python players the thread stays attached, and the interpreter shares the GIL.
pub fn run_with_players<T: Send>(experiment: &Experiment, work: impl FnOnce() -> T + Send) -> T {
    if experiment.has_custom_player() { Python::attach(|_| work()) } else { work() }
}

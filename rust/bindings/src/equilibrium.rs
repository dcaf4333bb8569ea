//! Bindings of equilibrium verification and search.

use numpy::{IntoPyArray, PyArray1};
use pyalgotalk_core::Rational;
use pyalgotalk_core::cheap_talk::Game;
use pyalgotalk_core::cheap_talk::equilibrium::{
    self, Checker, Equilibrium, EquilibriumSearch, ExactPolicy, MessageNoise, NoiseRange, OffPath,
    Pooling, Root, SenderDeviation,
};
use pyalgotalk_core::cheap_talk::metrics::Measures;
use pyalgotalk_core::numeric::exact::{IBig, to_float};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyTuple};

use crate::cheap_talk::TalkGame;
use crate::convert::{Any, parse_variant};
use crate::errors::to_python_error;
use crate::exact::{Exact, ExactConversion};
use crate::wait::run_detached;

/// A state's best deviation. `gain` is a `Fraction`.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct CoreDeviation {
    state: usize,
    message: u32,
    gain: Py<PyAny>,
}

/// An interval of noise levels. An endpoint is a `Fraction` if exact and a float if rounded.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct CoreNoiseRange {
    low: Py<PyAny>,
    high: Py<PyAny>,
    includes_low: bool,
    includes_high: bool,
}

/// The best equilibrium of `equilibrium_class`.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct CoreEquilibrium {
    lowest_messages: Vec<u32>,
    message_counts: Vec<u32>,
    actions: Vec<f64>,
    information: Option<f64>,
    sender_payoff: f64,
    receiver_payoff: f64,
    equilibrium_class: String,
}

/// The columns of an `EquilibriumTable`. `information` is `None` if the prior has no entropy.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct EquilibriumColumns {
    pool_counts: Py<PyArray1<u32>>,
    pool_sizes: Py<PyArray1<u32>>,
    policies: Option<Py<PyArray1<u32>>>,
    information: Option<Py<PyArray1<f64>>>,
    sender_payoffs: Py<PyArray1<f64>>,
    receiver_payoffs: Py<PyArray1<f64>>,
}

/// A game with a noise level and an off-path rule.
#[pyclass(frozen, module = "pyalgotalk._core")]
pub struct NoisyGame {
    game: Py<TalkGame>,
    noise: MessageNoise,
}

/// Converts a message index, or a tuple of probabilities, to (message, probability) pairs.
fn extract_policy_row(entry: &Any) -> PyResult<Vec<(u32, Rational)>> {
    let Ok(row) = entry.cast::<PyTuple>() else {
        return Ok(vec![(entry.extract()?, Rational::ONE)]);
    };
    let nonzero = (0..).zip(row).filter(|(_, probability)| !probability.eq(0).unwrap_or(false));
    nonzero
        .map(|(message, probability)| Ok((message, Rational::from_python(&probability)?)))
        .collect()
}

impl NoisyGame {
    fn game(&self) -> &Game {
        &self.game.get().game
    }

    fn create_search(&self, limit: u64) -> EquilibriumSearch<'_> {
        EquilibriumSearch { game: self.game(), noise: &self.noise, limit }
    }

    fn create_checker(&self) -> Checker {
        Checker::with_noise(self.game(), self.noise.clone())
    }
}

#[pymethods]
impl NoisyGame {
    #[new]
    #[pyo3(signature = (game, noise, off_path=None))]
    fn new(game: Py<TalkGame>, noise: Exact<Rational>, off_path: Option<&str>) -> PyResult<Self> {
        let off_path = off_path.map(parse_variant).transpose()?;
        Ok(Self { game, noise: MessageNoise::new(noise.0, off_path).map_err(to_python_error)? })
    }

    /// The off-path rule, with the default resolved.
    #[getter]
    fn off_path(&self) -> &'static str {
        match self.noise.off_path() {
            OffPath::Prior => "prior",
            OffPath::Free => "free",
        }
    }

    /// Takes each sender's policy, and returns each sender's deviations.
    fn find_deviations(
        &self,
        py: Python<'_>,
        policies: Vec<Vec<Any>>,
        limit: u64,
    ) -> PyResult<Vec<Vec<CoreDeviation>>> {
        let extract_policy = |policy: &Vec<Any>| policy.iter().map(extract_policy_row).collect();
        let mut policies: Vec<Vec<_>> =
            policies.iter().map(extract_policy).collect::<PyResult<_>>()?;
        let deviations = run_detached(py, 1, None, |task| {
            if self.game().extension().is_some() {
                return equilibrium::check_extended_policies(
                    self.game(),
                    policies,
                    &self.noise,
                    limit,
                    task,
                );
            }
            let policy = ExactPolicy::new(self.game(), policies.pop().unwrap_or_default(), limit)?;
            Ok(vec![self.create_checker().find_deviations(&policy, limit, task)?])
        })?;
        let convert = |SenderDeviation { state, message, gain }| {
            Ok(CoreDeviation { state, message, gain: gain.to_python(py)?.unbind() })
        };
        deviations.into_iter().map(|sender| sender.into_iter().map(convert).collect()).collect()
    }

    fn find_noise_ranges(&self, py: Python<'_>, pools: Vec<u32>) -> PyResult<Vec<CoreNoiseRange>> {
        let ranges = run_detached(py, 1, None, |task| {
            equilibrium::find_noise_ranges(self.game(), &pools, self.noise.off_path(), task)
        })?;
        let convert_root = |root: Root| match root.is_rounded {
            true => Ok(PyFloat::new(py, to_float(&root.value)).into_any().unbind()),
            false => root.value.to_python(py).map(Bound::unbind),
        };
        let convert = |range: NoiseRange| {
            let ([low, high], [includes_low, includes_high]) = (range.endpoints, range.included);
            let (low, high) = (convert_root(low)?, convert_root(high)?);
            Ok(CoreNoiseRange { low, high, includes_low, includes_high })
        };
        ranges.into_iter().map(convert).collect()
    }

    /// Describes the class that `count_equilibria` and `list_equilibria` cover.
    fn classify_listing(&self, py: Python<'_>, limit: u64) -> String {
        py.detach(|| self.create_search(limit).classify_listing().to_string())
    }

    fn count_equilibria(
        &self,
        py: Python<'_>,
        limit: u64,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Exact<IBig>> {
        let search = self.create_search(limit);
        let count = run_detached(py, 1, progress.as_ref(), |task| search.count_equilibria(task))?;
        Ok(Exact(count.into()))
    }

    fn list_equilibria(
        &self,
        py: Python<'_>,
        limit: u64,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<EquilibriumColumns> {
        let search = self.create_search(limit);
        let table =
            run_detached(py, threads, progress.as_ref(), |task| search.list_equilibria(task))?;
        let build_column = |get: fn(&Measures) -> f64| {
            PyArray1::from_iter(py, table.measures.iter().map(get)).unbind()
        };
        let information: Option<Vec<_>> =
            table.measures.iter().map(|row| row.information).collect();
        Ok(EquilibriumColumns {
            pool_counts: table.pool_counts.into_pyarray(py).unbind(),
            pool_sizes: table.pool_sizes.into_pyarray(py).unbind(),
            policies: table.policies.map(|values| values.into_pyarray(py).unbind()),
            information: information.map(|values| values.into_pyarray(py).unbind()),
            sender_payoffs: build_column(|row| row.sender_payoff),
            receiver_payoffs: build_column(|row| row.receiver_payoff),
        })
    }

    fn find_best(
        &self,
        py: Python<'_>,
        objective: &str,
        mixed: bool,
        limit: u64,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Option<CoreEquilibrium>> {
        let (search, objective) = (self.create_search(limit), parse_variant(objective)?);
        let best = run_detached(py, 1, progress.as_ref(), |task| {
            search.find_best(objective, mixed, task)
        })?;
        Ok(best.map(|Equilibrium { pooling, actions, measures, class }| CoreEquilibrium {
            lowest_messages: pooling.policy,
            message_counts: pooling.message_counts,
            actions,
            information: measures.information,
            sender_payoff: measures.sender_payoff,
            receiver_payoff: measures.receiver_payoff,
            equilibrium_class: class.to_string(),
        }))
    }

    /// Returns each pool's action under the default tie rule.
    fn compute_actions(
        &self,
        lowest_messages: Vec<u32>,
        message_counts: Vec<u32>,
    ) -> PyResult<Vec<f64>> {
        let pooling = Pooling { policy: lowest_messages, message_counts };
        self.create_checker().compute_actions(&pooling).map_err(to_python_error)
    }

    fn to_efg(
        &self,
        py: Python<'_>,
        actions: Option<Exact<Vec<Rational>>>,
        limit: u64,
    ) -> PyResult<String> {
        let actions = actions.map(|actions| actions.0);
        run_detached(py, 1, None, |task| {
            equilibrium::to_efg(self.game(), &self.noise, actions, limit, task)
        })
    }
}

//! Bindings of the protocols between cheap talk and commitment, and of the posterior-mean problem.
//!
//! Each struct crosses the boundary as a dict, declared as a `TypedDict` in `_core.pyi`.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyalgotalk_core::cheap_talk::equilibrium::MechanismSearch;
use pyalgotalk_core::numeric::exact::IBig;
use pyalgotalk_core::{MAX_COEFFICIENTS, Rational, persuasion};
use pyo3::prelude::*;

use crate::cheap_talk::TalkGame;
use crate::convert::{Array, parse_variant};
use crate::exact::{Exact, IntTable};
use crate::persuasion::PersuasionGame;
use crate::wait::run_detached;

type Fractions = Exact<Vec<Rational>>;

/// The fields of a [`pyalgotalk_core::cheap_talk::equilibrium::Mechanism`].
#[derive(IntoPyObject)]
pub struct MechanismOutput {
    actions: Fractions,
    numerators: IntTable,
    sender_payoff: Exact<Rational>,
    receiver_payoff: Exact<Rational>,
    last_change: Option<Exact<Rational>>,
}

/// The fields of a [`persuasion::Menu`].
#[derive(IntoPyObject)]
pub struct MenuOutput {
    value: Exact<Rational>,
    weights: Fractions,
    joint: Exact<Vec<Vec<Vec<IBig>>>>,
}

/// The fields of a [`persuasion::CredibleEquilibrium`].
#[derive(IntoPyObject)]
pub struct CredibilityOutput {
    value: Exact<Rational>,
    weights: Fractions,
    joint: IntTable,
    responses: Exact<Vec<Vec<Vec<Rational>>>>,
    first_top_signal: usize,
}

/// The fields of a [`persuasion::MeanDistribution`].
#[derive(IntoPyObject)]
pub struct MeanDistributionArrays<'py> {
    prices: Array<'py, f64>,
    probabilities: Array<'py, f64>,
    is_cut: Array<'py, bool>,
}

#[pyfunction]
pub fn solve_mechanism(
    game: &Bound<'_, TalkGame>,
    protocol: &str,
    refinement_count: Option<usize>,
    limit: Option<u64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<MechanismOutput> {
    let (protocol, limit) = (parse_variant(protocol)?, limit.unwrap_or(MAX_COEFFICIENTS));
    let search = MechanismSearch { game: &game.get().game, protocol, refinement_count, limit };
    let mechanism = run_detached(game.py(), 1, progress.as_ref(), |task| search.solve(task))?;
    Ok(MechanismOutput {
        actions: Exact(mechanism.actions),
        numerators: Exact(mechanism.lotteries.numerators),
        sender_payoff: Exact(mechanism.sender_payoff),
        receiver_payoff: Exact(mechanism.receiver_payoff),
        last_change: mechanism.last_change.map(Exact),
    })
}

#[pyfunction]
pub fn solve_menu(
    game: &Bound<'_, PersuasionGame>,
    weights: Fractions,
    limit: Option<u64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<MenuOutput> {
    let (py, game, limit) = (game.py(), &game.get().0, limit.unwrap_or(MAX_COEFFICIENTS));
    let menu = run_detached(py, 1, progress.as_ref(), |task| {
        persuasion::solve_menu(game, &weights.0, limit, task)
    })?;
    let (value, weights, joint) = (Exact(menu.value), Exact(menu.weights), Exact(menu.joint));
    Ok(MenuOutput { value, weights, joint })
}

#[pyfunction]
pub fn solve_credibility(
    game: &Bound<'_, PersuasionGame>,
    weights: Fractions,
    credibility: Exact<Rational>,
    limit: Option<u64>,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<CredibilityOutput> {
    let (py, game, limit) = (game.py(), &game.get().0, limit.unwrap_or(MAX_COEFFICIENTS));
    let equilibrium = run_detached(py, threads, progress.as_ref(), |task| {
        persuasion::solve_credibility(game, &weights.0, &credibility.0, limit, task)
    })?;
    Ok(CredibilityOutput {
        value: Exact(equilibrium.value),
        weights: Exact(equilibrium.weights),
        joint: Exact(equilibrium.joint),
        responses: Exact(equilibrium.responses),
        first_top_signal: equilibrium.first_top_signal,
    })
}

#[pyfunction]
pub fn solve_mean_distribution<'py>(
    means: PyReadonlyArray1<'py, f64>,
    prior: PyReadonlyArray1<'py, f64>,
    values: PyReadonlyArray1<'py, f64>,
    progress: Option<Py<PyAny>>,
) -> PyResult<MeanDistributionArrays<'py>> {
    let py = means.py();
    let (means, prior, values) = (means.as_slice()?, prior.as_slice()?, values.as_slice()?);
    let distribution = run_detached(py, 1, progress.as_ref(), |task| {
        persuasion::solve_posterior_mean(means, prior, values, task)
    })?;
    Ok(MeanDistributionArrays {
        prices: distribution.prices.into_pyarray(py),
        probabilities: distribution.probabilities.into_pyarray(py),
        is_cut: distribution.is_cut.into_pyarray(py),
    })
}

//! Bindings that solve for a signaling scheme or evaluate one.
//!
//! Each struct crosses the boundary as a dict, declared as a `TypedDict` in `_core.pyi`.

use std::num::NonZeroUsize;

use pyalgotalk_core::numeric::exact::{IBig, to_float};
use pyalgotalk_core::persuasion::{
    self, Candidates, Formulation, Goal, MultiReceiverGame, Problem, Response, SchemeEvaluation,
    Solution, Vertex,
};
use pyalgotalk_core::{Rational, TaskContext};
use pyo3::prelude::*;

use super::PersuasionGame;
use crate::convert::from_json;
use crate::errors::InputError;
use crate::exact::{Exact, IntTable};
use crate::wait::run_detached;

/// Actions by signal and type.
type ActionTable = Vec<Vec<usize>>;
type Fractions = Exact<Vec<Rational>>;

/// The fields of a [`Problem`].
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ProblemSpec {
    /// `None` selects [`Goal::Robust`].
    weights: Option<Fractions>,
    response: Option<Vec<u8>>,
    sender_weight: Exact<Rational>,
    receiver_weight: Exact<Rational>,
    sender_floor: Option<Exact<Rational>>,
    receiver_floor: Option<Exact<Rational>>,
    max_signals: Option<NonZeroUsize>,
    method: String,
    limit: Option<usize>,
}

/// The fields of a [`Solution`], and those of its [`Problem`] that the result records.
#[derive(IntoPyObject)]
pub struct SolutionOutput {
    value: Exact<Rational>,
    gap: Exact<Rational>,
    joint: IntTable,
    actions: ActionTable,
    weights: Fractions,
    price_numerators: Exact<Vec<IBig>>,
    price_denominator: Exact<IBig>,
    floor_prices: Fractions,
    method: &'static str,
    objective: Fractions,
    opposes_sender: bool,
}

/// The fields of a [`persuasion::PayoffSet`].
#[derive(IntoPyObject)]
pub struct PayoffSetOutput {
    weights: Fractions,
    vertices: Vec<VertexOutput>,
}

/// The fields of a [`Vertex`].
#[derive(IntoPyObject)]
struct VertexOutput {
    sender_payoff: Exact<Rational>,
    receiver_payoff: Exact<Rational>,
    joint: IntTable,
    actions: ActionTable,
}

/// The fields of an [`SchemeEvaluation`].
#[derive(IntoPyObject)]
pub struct AssessmentOutput {
    actions: ActionTable,
    sender_payoffs: Fractions,
    receiver_payoffs: Fractions,
}

impl ProblemSpec {
    fn into_problem(self) -> PyResult<Problem> {
        let method = match self.method.as_str() {
            "auto" => Formulation::Auto,
            "posteriors" => Formulation::Posteriors,
            "direct" => Formulation::Direct,
            other => return Err(InputError::new_err(format!("method {other:?} is unknown"))),
        };
        Ok(Problem {
            goal: self.weights.map_or(Goal::Robust, |weights| Goal::Weighted(weights.0)),
            response: parse_response(self.response.as_deref())?,
            objective: [self.sender_weight.0, self.receiver_weight.0],
            floors: [self.sender_floor, self.receiver_floor].map(|floor| Some(floor?.0)),
            max_signals: self.max_signals,
            method,
            limit: self.limit,
        })
    }
}

impl SolutionOutput {
    fn new(problem: Problem, solution: Solution) -> Self {
        Self {
            value: Exact(solution.value),
            gap: Exact(solution.gap),
            joint: Exact(solution.joint),
            actions: solution.actions,
            weights: Exact(solution.weights),
            price_numerators: Exact(solution.prices),
            price_denominator: Exact(solution.price_denominator),
            floor_prices: Exact(solution.floor_prices.into()),
            method: if solution.method == Formulation::Direct { "direct" } else { "posteriors" },
            opposes_sender: problem.opposes_sender(),
            objective: Exact(problem.objective.into()),
        }
    }
}

impl From<Vertex> for VertexOutput {
    fn from(Vertex { payoffs, joint, actions }: Vertex) -> Self {
        let [sender_payoff, receiver_payoff] = payoffs.map(Exact);
        Self { sender_payoff, receiver_payoff, joint: Exact(joint), actions }
    }
}

/// Parses a JSON [`Response`]. `None` is the exact best response.
fn parse_response(json: Option<&[u8]>) -> PyResult<Response> {
    json.map_or(Ok(Response::Exact), from_json)
}

/// Finds the optimal scheme against one receiver of unknown type.
#[pyfunction]
pub fn solve_persuasion(
    py: Python<'_>,
    game: &PersuasionGame,
    problem: ProblemSpec,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<SolutionOutput> {
    let problem = problem.into_problem()?;
    let work = |task: &TaskContext| persuasion::solve(&game.0, &problem, task);
    let solution = run_detached(py, threads, progress.as_ref(), work)?;
    Ok(SolutionOutput::new(problem, solution))
}

/// Finds the optimal scheme for simultaneous receivers with `action_counts` actions. The types of
/// `game` are the receivers, and its actions are their profiles.
#[pyfunction]
pub fn solve_multi_receiver(
    py: Python<'_>,
    game: &PersuasionGame,
    problem: ProblemSpec,
    action_counts: Vec<usize>,
    is_public: bool,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<SolutionOutput> {
    let (game, problem) = (&*game.0, problem.into_problem()?);
    let solution = run_detached(py, threads, progress.as_ref(), |task| {
        MultiReceiverGame::new(game.clone(), action_counts)?.solve(&problem, is_public, task)
    })?;
    Ok(SolutionOutput::new(problem, solution))
}

/// Computes the polygon of attainable (sender, receiver) payoffs for the type `weights`.
#[pyfunction]
pub fn compute_payoff_set(
    py: Python<'_>,
    game: &PersuasionGame,
    weights: Fractions,
    limit: Option<usize>,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<PayoffSetOutput> {
    let work = |task: &TaskContext| persuasion::compute_payoff_set(&game.0, weights.0, limit, task);
    let payoff_set = run_detached(py, threads, progress.as_ref(), work)?;
    Ok(PayoffSetOutput {
        weights: Exact(payoff_set.weights),
        vertices: payoff_set.vertices.into_iter().map(Into::into).collect(),
    })
}

/// Evaluates the scheme `joint`, or full revelation if that is `None`. The receivers play
/// `actions` if they are given, and otherwise follow `response`.
#[pyfunction]
pub fn assess_scheme(
    py: Python<'_>,
    game: &PersuasionGame,
    joint: Option<IntTable>,
    response: Option<&[u8]>,
    actions: Option<ActionTable>,
) -> PyResult<AssessmentOutput> {
    let response = parse_response(response)?;
    let assessment = run_detached(py, 1, None, |task| match (joint, actions) {
        (Some(Exact(joint)), Some(actions)) => {
            SchemeEvaluation::from_actions(&game.0, &joint, actions)
        }
        (Some(Exact(joint)), None) => response.evaluate_scheme(&game.0, &joint, task),
        (None, _) => SchemeEvaluation::from_full_revelation(&game.0, &response, task),
    })?;
    Ok(AssessmentOutput {
        actions: assessment.actions,
        sender_payoffs: Exact(assessment.sender),
        receiver_payoffs: Exact(assessment.receivers),
    })
}

/// Moves `joint` onto the indifference boundaries that it misses only by rounding. Returns `None`
/// if that is unnecessary or infeasible.
#[pyfunction]
pub fn restore_ties(
    py: Python<'_>,
    game: &PersuasionGame,
    joint: IntTable,
    response: Option<&[u8]>,
) -> PyResult<Option<IntTable>> {
    let (joint, response) = (joint.0, parse_response(response)?);
    let work = |task: &TaskContext| persuasion::restore_ties(&game.0, &response, &joint, task);
    Ok(run_detached(py, 1, None, work)?.map(Exact))
}

/// Lists integers proportional to each candidate posterior under `response`, up to `limit`.
#[pyfunction]
pub fn enumerate_candidate_masses(
    py: Python<'_>,
    game: &PersuasionGame,
    response: Option<&[u8]>,
    limit: usize,
) -> PyResult<IntTable> {
    let response = parse_response(response)?;
    run_detached(py, 1, None, |task| {
        let candidates = Candidates::new(&game.0, &response, Some(limit), task)?;
        Ok(Exact((0..candidates.len()).map(|index| candidates.compute_mass(index)).collect()))
    })
}

/// Computes the sender's expected payoff at each belief in `masses`, for the type `weights`.
#[pyfunction]
pub fn compute_sender_payoffs(
    py: Python<'_>,
    game: &PersuasionGame,
    masses: IntTable,
    response: Option<&[u8]>,
    weights: Fractions,
) -> PyResult<Vec<f64>> {
    let (masses, response) = (masses.0, parse_response(response)?);
    run_detached(py, 1, None, |task| {
        let assessments =
            masses.chunks(1).map(|signal| response.evaluate_scheme(&game.0, signal, task));
        assessments
            .map(|assessment| Ok(to_float(&assessment?.compute_mean_payoffs(&weights.0)[0])))
            .collect()
    })
}

//! The convex polygon of (sender, receiver) payoffs over all schemes and tie-breaking rules.
//!
//! Its vertices are found by the chord algorithm: each query maximizes the payoff in the direction
//! normal to a chord, and either confirms that chord as an edge or splits it. It is warm-started
//! from the optima at the chord's ends.

use super::concavification::PayoffTable;
use super::model::Model;
use super::problem::{Goal, Problem};
use super::sifting;
use super::signal_set::SignalSet;
use crate::numeric::exact::IBig;
use crate::persuasion::{Game, SchemeEvaluation};
use crate::{Rational, Result, TaskContext};

/// The set of attainable pairs of expected payoffs.
#[derive(Clone, Debug)]
pub struct PayoffSet {
    /// The probability of each type, normalized to sum to exactly one.
    pub weights: Vec<Rational>,
    /// In counterclockwise order, from the lexicographically least pair of payoffs.
    pub vertices: Vec<Vertex>,
}

/// A vertex of a [`PayoffSet`], and a scheme that attains it.
#[derive(Clone, Debug)]
pub struct Vertex {
    /// The expected payoffs of the sender and of the receiver.
    pub payoffs: [Rational; 2],
    /// Integers proportional to the joint probabilities, by signal and state.
    pub joint: Vec<Vec<IBig>>,
    /// The actions by signal and type.
    pub actions: Vec<Vec<usize>>,
}

/// Computes the payoff set for the type probabilities `weights`. `limit` is as in [`Problem`].
pub fn compute_payoff_set(
    game: &Game,
    weights: Vec<Rational>,
    limit: Option<usize>,
    task: &TaskContext,
) -> Result<PayoffSet> {
    // A negative sender weight makes the signal set include both tie-breaking rules.
    let objective = [Rational::NEG_ONE, Rational::ZERO];
    let problem = Problem { objective, limit, ..Problem::new(Goal::Weighted(weights)) }
        .validate_and_normalize(game)?;
    let (support, restricted_problem) = problem
        .restrict_to_support()
        .unwrap_or_else(|| ((0..game.type_count()).collect(), problem.clone()));
    let restricted_game = game.restrict_to_types(&support);
    let signal_set = SignalSet::new(&restricted_game, &restricted_problem, task)?;
    let table = match &signal_set {
        SignalSet::Posteriors(lists) => {
            Some(PayoffTable::new(&Model::new(&restricted_game, &restricted_problem), lists, task)?)
        }
        _ => None,
    };
    let vertices = find_vertices(&|objective, warm_starts| {
        let query = Problem { objective, ..restricted_problem.clone() };
        let model = Model::new(&restricted_game, &query);
        let mut warm_start = WarmStart::default();
        let mut solution;
        match (&signal_set, &table) {
            (SignalSet::Recommendations(signals), _) => {
                let starts = Vec::from_iter(warm_starts.iter().map(|start| &start.direct));
                (solution, warm_start.direct) =
                    sifting::solve_model(&model, signals, &starts, task)?;
            }
            (SignalSet::Posteriors(lists), Some(table)) => {
                let support = warm_starts.first().map_or(&[][..], |start| &start.posteriors);
                (solution, warm_start.posteriors) =
                    table.solve_model(&model, lists, support, task)?;
            }
            _ => unreachable!("only approximate responses have regions"),
        }
        solution.extend_to_all_types(game, &problem, &support);
        let assessment = SchemeEvaluation::from_actions(game, &solution.joint, solution.actions)?;
        task.report_progress(1)?;
        let vertex = Vertex {
            payoffs: assessment.compute_mean_payoffs(&solution.weights),
            joint: solution.joint,
            actions: assessment.actions,
        };
        Ok(Point { vertex, warm_start })
    })?;
    let Goal::Weighted(weights) = problem.goal else { unreachable!("validation keeps the goal") };
    Ok(PayoffSet { weights, vertices })
}

/// The state of a solve, in the field of the formulation that is used.
#[derive(Default)]
struct WarmStart {
    direct: sifting::WarmStart,
    /// The columns of the optimum.
    posteriors: Vec<usize>,
}

/// A point on the polygon's boundary, and the state of the solve that found it.
struct Point {
    vertex: Vertex,
    warm_start: WarmStart,
}

/// Returns a point of the polygon that maximizes the inner product with a direction.
type SupportOracle<'a> = dyn Fn([Rational; 2], &[&WarmStart]) -> Result<Point> + Sync + 'a;

/// The vertices in the order of [`PayoffSet::vertices`]. A segment has two, and a point has one.
fn find_vertices(oracle: &SupportOracle) -> Result<Vec<Vertex>> {
    let find_extremes = |axis: usize| -> Result<_> {
        let query =
            |sign: i8| oracle([0, 1].map(|index| if index == axis { sign } else { 0 }.into()), &[]);
        Ok((query(-1)?, query(1)?))
    };
    let (first, last) = match find_extremes(0)? {
        (first, last) if first.vertex.payoffs[0] == last.vertex.payoffs[0] => find_extremes(1)?,
        extremes => extremes,
    };
    if first.vertex.payoffs == last.vertex.payoffs {
        return Ok(vec![first.vertex]);
    }
    let lower_hull = refine_chord(&first, &last, oracle)?;
    let upper_hull = refine_chord(&last, &first, oracle)?;
    let mut points = [vec![first.vertex], lower_hull, vec![last.vertex], upper_hull].concat();
    let count = points.len();
    if count > 2 {
        // The oracle may return points in the interior of an edge.
        let is_vertex = (0..count).map(|index| {
            let [previous, next] =
                [index + count - 1, index + 1].map(|other| &points[other % count]);
            is_right_of_chord(previous, next, &points[index])
        });
        let mut is_vertex = Vec::from_iter(is_vertex).into_iter();
        points.retain(|_| is_vertex.next() == Some(true));
    }
    let start = (0..points.len()).min_by_key(|&index| &points[index].payoffs).unwrap_or(0);
    points.rotate_left(start);
    Ok(points)
}

/// Boundary points strictly between `from` and `to`, counterclockwise, including all vertices.
fn refine_chord(from: &Point, to: &Point, oracle: &SupportOracle) -> Result<Vec<Vertex>> {
    let middle = oracle(
        compute_outward_normal(&from.vertex, &to.vertex),
        &[&from.warm_start, &to.warm_start],
    )?;
    if !is_right_of_chord(&from.vertex, &to.vertex, &middle.vertex) {
        return Ok(Vec::new());
    }
    let (before, after) =
        rayon::join(|| refine_chord(from, &middle, oracle), || refine_chord(&middle, to, oracle));
    Ok([before?, vec![middle.vertex], after?].concat())
}

fn compute_outward_normal(from: &Vertex, to: &Vertex) -> [Rational; 2] {
    [&to.payoffs[1] - &from.payoffs[1], &from.payoffs[0] - &to.payoffs[0]]
}

/// Whether `point` lies strictly to the right of the directed line through `from` and `to`.
fn is_right_of_chord(from: &Vertex, to: &Vertex, point: &Vertex) -> bool {
    let [x, y] = compute_outward_normal(from, to);
    let project = |vertex: &Vertex| &x * &vertex.payoffs[0] + &y * &vertex.payoffs[1];
    project(point) > project(from)
}

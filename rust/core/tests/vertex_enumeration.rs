//! Tests vertex enumeration and extreme scheme enumeration against known answers and against brute
//! force in rational arithmetic.

use std::collections::BTreeSet;

use pyalgotalk_core::numeric::exact::{ratio, to_float};
use pyalgotalk_core::numeric::random::Rng;
use pyalgotalk_core::numeric::simd::VectorPath;
use pyalgotalk_core::persuasion::{
    Game, Posteriors, Schemes, enumerate_posteriors, enumerate_schemes,
};
use pyalgotalk_core::{Error, Rational, TaskContext};

type Vector = Vec<Rational>;
type Table = Vec<Vector>;

/// Payoff values that exercise each source of signs: exact floats, error bounds, and integers.
const PAYOFF_SETS: [&[i128]; 4] = [
    &[0, 1],
    &[-1, 0, 1, 2, 5],
    &[0, 387_420_489_001, 918_273_645_546, 1_305_694_134_547],
    &[0, 10i128.pow(25), 10i128.pow(25) + 1, 2 * 10i128.pow(25)],
];

struct Instance {
    game: Game,
    sender: Table,
    receivers: Vec<Table>,
}

/// Generates a highly degenerate game whose prior may have zeros.
fn generate_instance(seed: u64, [type_count, action_count, state_count]: [usize; 3]) -> Instance {
    let mut rng = Rng::new(seed, 0, 0);
    let values = PAYOFF_SETS[seed as usize % PAYOFF_SETS.len()];
    let mut draw = || Rational::from(values[rng.next_below(values.len() as u64) as usize]);
    let mut draw_table = || -> Table {
        (0..action_count).map(|_| (0..state_count).map(|_| draw()).collect()).collect()
    };
    let sender = draw_table();
    let receivers: Vec<_> = (0..type_count).map(|_| draw_table()).collect();
    let weights: Vec<_> =
        (0..state_count).map(|state| rng.next_below(4) + u64::from(state == 0)).collect();
    let prior = weights.iter().map(|&weight| ratio(weight, weights.iter().sum::<u64>())).collect();
    let game = Game::new(prior, sender.clone(), receivers.clone()).unwrap();
    Instance { game, sender, receivers }
}

fn build_prosecutor_game() -> Game {
    let table = |rows: [[i32; 2]; 2]| rows.map(|row| row.map(Into::into).to_vec()).to_vec();
    let prior = vec![ratio(3, 10), ratio(7, 10)];
    Game::new(prior, table([[0, 0], [1, 1]]), vec![table([[0, 1], [1, 0]])]).unwrap()
}

fn enumerate_all(game: &Game) -> Posteriors {
    enumerate_posteriors(game, None, &TaskContext::default()).unwrap()
}

fn compute_exact_beliefs(game: &Game, vertices: &Posteriors) -> Table {
    let normalise = |index| {
        let mass: Vector = vertices.compute_mass(game, index).into_iter().map(Into::into).collect();
        let total = compute_dot_product(&mass, &vec![Rational::ONE; mass.len()]);
        mass.iter().map(|entry| entry / &total).collect()
    };
    (0..vertices.len()).map(normalise).collect()
}

fn compute_dot_product(first: &[Rational], second: &[Rational]) -> Rational {
    first.iter().zip(second).fold(Rational::ZERO, |sum, (a, b)| sum + a * b)
}

/// Lists the subsets of `0..count` with `size` elements, each in increasing order.
fn list_subsets(count: usize, size: usize) -> Vec<Vec<usize>> {
    if size == 0 {
        return vec![Vec::new()];
    }
    let with_last = |last| {
        list_subsets(last, size - 1).into_iter().map(move |rest| [rest, vec![last]].concat())
    };
    (0..count).flat_map(with_last).collect()
}

/// Solves the augmented matrix `rows` by Gauss–Jordan elimination, if the solution is unique.
fn solve_linear_system(mut rows: Table) -> Option<Vector> {
    let size = rows[0].len() - 1;
    for column in 0..size {
        let pivot_row = (column..rows.len()).find(|&row| !rows[row][column].is_zero())?;
        rows.swap(column, pivot_row);
        let pivot: Vector =
            rows[column].iter().map(|entry| entry / &rows[column][column]).collect();
        for row in &mut rows {
            *row = row.iter().zip(&pivot).map(|(a, b)| a - b * &row[column]).collect();
        }
        rows[column] = pivot;
    }
    let is_consistent = rows[size..].iter().all(|row| row[size].is_zero());
    is_consistent.then(|| rows[..size].iter().map(|row| row[size].clone()).collect())
}

fn find_best_responses(receiver: &Table, belief: &[Rational]) -> Vec<usize> {
    let payoffs: Vector = receiver.iter().map(|row| compute_dot_product(row, belief)).collect();
    (0..payoffs.len()).filter(|&action| Some(&payoffs[action]) == payoffs.iter().max()).collect()
}

/// Intersects every set of `states − 1` hyperplanes, each a face of the simplex or a tie between two
/// actions, and keeps the beliefs at which the tied actions are best responses.
fn enumerate_by_brute_force(receivers: &[Table]) -> BTreeSet<Vector> {
    let (action_count, state_count) = (receivers[0].len(), receivers[0][0].len());
    let mut hyperplanes = Vec::new();
    for state in 0..state_count {
        let row: Vector = (0..=state_count).map(|index| u8::from(index == state).into()).collect();
        hyperplanes.push((row, None));
    }
    for receiver in receivers {
        for pair in list_subsets(action_count, 2) {
            let normal = receiver[pair[0]].iter().zip(&receiver[pair[1]]).map(|(a, b)| a - b);
            hyperplanes.push((normal.chain([Rational::ZERO]).collect(), Some((receiver, pair[0]))));
        }
    }
    let find_vertex = |subset: Vec<usize>| {
        let rows = subset.iter().map(|&index| hyperplanes[index].0.clone());
        let unit_sum = vec![Rational::ONE; state_count + 1];
        let belief = solve_linear_system(rows.chain([unit_sum]).collect())?;
        let mut ties = subset.iter().filter_map(|&index| hyperplanes[index].1);
        let is_vertex = belief.iter().all(|probability| *probability >= Rational::ZERO)
            && ties.all(|(table, action)| find_best_responses(table, &belief).contains(&action));
        is_vertex.then_some(belief)
    };
    list_subsets(hyperplanes.len(), state_count - 1).into_iter().filter_map(find_vertex).collect()
}

#[test]
fn prosecutor_game_has_three_posteriors_and_two_schemes() {
    let game = build_prosecutor_game();
    let vertices = enumerate_all(&game);
    assert_eq!(vertices.beliefs, [1.0, 0.0, 0.0, 1.0, 0.5, 0.5]);
    assert_eq!(vertices.actions, [1, 0, 1]);
    assert_eq!(vertices.payoffs, [1.0, 0.0, 1.0]);
    let expected = Schemes {
        offsets: vec![0, 2, 4],
        supports: vec![0, 1, 1, 2],
        weights: vec![0.3, 0.7, 0.4, 0.6],
        payoffs: vec![0.3, 0.6],
    };
    assert_eq!(
        enumerate_schemes(&game, &vertices, None, &TaskContext::default()).unwrap(),
        expected
    );
}

/// A receiver who guesses the state is indifferent at the uniform belief on each set of states.
#[test]
fn state_matching_game_has_one_posterior_per_nonempty_subset() {
    for state_count in 1..=10 {
        let row = |action| (0..state_count).map(|state| u8::from(state == action).into()).collect();
        let identity: Table = (0..state_count).map(row).collect();
        let prior = vec![ratio(1, state_count); state_count];
        let game = Game::new(prior, identity.clone(), vec![identity]).unwrap();
        let beliefs = compute_exact_beliefs(&game, &enumerate_all(&game));
        let build_uniform_belief = |subset: u32| -> Vector {
            (0..state_count).map(|state| ratio(subset >> state & 1, subset.count_ones())).collect()
        };
        let expected: BTreeSet<_> = (1..1 << state_count).map(build_uniform_belief).collect();
        assert_eq!(beliefs.len(), expected.len());
        assert_eq!(BTreeSet::from_iter(beliefs), expected);
    }
}

#[test]
fn posteriors_match_brute_force() {
    let shapes = [[1, 1, 3], [2, 3, 1], [3, 4, 2], [3, 3, 3], [1, 10, 3], [2, 3, 4], [3, 2, 5]];
    for (seed, shape) in (0..112).zip(shapes.into_iter().cycle()) {
        let Instance { game, sender, receivers } = generate_instance(seed, shape);
        let vertices = enumerate_all(&game);
        let beliefs = compute_exact_beliefs(&game, &vertices);
        let expected = enumerate_by_brute_force(&receivers);
        assert_eq!(beliefs.len(), expected.len(), "seed={seed}");
        assert_eq!(BTreeSet::from_iter(beliefs.clone()), expected, "seed={seed}");
        for (index, belief) in beliefs.iter().enumerate() {
            let pairs = vertices.belief(index).iter().zip(belief);
            let error: f64 = pairs.map(|(float, exact)| (float - to_float(exact)).abs()).sum();
            assert!(error <= 1e-9, "seed={seed} index={index}");
            let payoff = |action: &usize| compute_dot_product(&sender[*action], belief);
            for (type_index, receiver) in receivers.iter().enumerate() {
                let best_responses = find_best_responses(receiver, belief);
                let action = best_responses.into_iter().rev().max_by_key(payoff).unwrap();
                assert_eq!(vertices.actions(index)[type_index] as usize, action, "seed={seed}");
                let expected = to_float(&payoff(&action));
                let error = (vertices.payoffs(index)[type_index] - expected).abs();
                assert!(error <= 1e-9 * expected.abs().max(1.0), "seed={seed} index={index}");
            }
        }
    }
}

#[test]
fn schemes_match_brute_force() {
    let shapes = [[3, 3, 2], [2, 3, 3], [2, 2, 4]];
    for (seed, shape @ [_, _, state_count]) in (0..36).zip(shapes.into_iter().cycle()) {
        let game = generate_instance(seed, shape).game;
        let vertices = enumerate_all(&game);
        let beliefs = compute_exact_beliefs(&game, &vertices);
        let solve_weights = |support: Vec<usize>| {
            let build_row = |state: usize| {
                let entries = support.iter().map(|&index| &beliefs[index][state]);
                entries.chain([&game.prior()[state]]).cloned().collect()
            };
            let weights = solve_linear_system((0..state_count).map(build_row).collect())?;
            weights.iter().all(|weight| *weight > Rational::ZERO).then_some((support, weights))
        };
        let supports = (1..=state_count).flat_map(|size| list_subsets(beliefs.len(), size));
        let expected: BTreeSet<_> = supports.filter_map(solve_weights).collect();
        let actual = enumerate_schemes(&game, &vertices, None, &TaskContext::default()).unwrap();
        assert_eq!(actual.len(), expected.len(), "seed={seed}");
        for (index, (support, weights)) in expected.iter().enumerate() {
            let indices = actual.support(index).iter().map(|&posterior| posterior as usize);
            assert_eq!(&indices.collect::<Vec<_>>(), support, "seed={seed}");
            for (float, exact) in actual.weights(index).iter().zip(weights) {
                assert!((float / to_float(exact) - 1.0).abs() < 1e-14, "seed={seed}");
            }
        }
    }
}

#[test]
fn output_is_independent_of_thread_count_and_vector_path() {
    for bound in [3, 1_000_000] {
        let game = Game::random(4, 5, 10, bound, 0).unwrap();
        let expected = enumerate_all(&game);
        assert!(expected.len() > 2048, "the game must span several jobs");
        for (thread_count, path) in (1..).zip(VectorPath::available()) {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
            let task = TaskContext::with_vector_path(VectorPath::named(path.name).unwrap());
            assert_eq!(
                pool.install(|| enumerate_posteriors(&game, None, &task)).unwrap(),
                expected
            );
        }
    }
}

#[test]
fn limit_is_inclusive() {
    let (game, task) = (build_prosecutor_game(), &TaskContext::default());
    let vertices = enumerate_posteriors(&game, Some(3), task).unwrap();
    assert!(matches!(enumerate_posteriors(&game, Some(2), task), Err(Error::Limit(_))));
    assert!(enumerate_schemes(&game, &vertices, Some(2), task).is_ok());
    assert!(matches!(enumerate_schemes(&game, &vertices, Some(1), task), Err(Error::Limit(_))));
}

#[test]
fn cancellation_interrupts_enumeration() {
    let task = TaskContext::default();
    task.cancel();
    assert!(matches!(
        enumerate_posteriors(&build_prosecutor_game(), None, &task),
        Err(Error::Interrupted)
    ));
}

#[test]
fn solve_equations_rejects_equations_of_another_game() {
    let game = build_prosecutor_game();
    let mass = Posteriors::solve_equations(&game, &[[1, 1], [0, 1]]);
    assert_eq!(mass, Some(vec![1.into(), 1.into()]));
    for equations in [&[[1, 1]][..], &[[1, 1], [0, 2]], &[[1, 1], [1, 1]]] {
        assert_eq!(Posteriors::solve_equations(&game, equations), None, "{equations:?}");
    }
}

#[test]
fn ties_that_follow_from_the_receivers_payoffs_go_to_the_lowest_index() {
    let (action_count, state_count) = (4, 5);
    for seed in 0..12 {
        let mut rng = Rng::new(seed, 0, 0);
        let mut draw_row = || (0..state_count).map(|_| rng.next_below(1 << 40).into()).collect();
        let receivers: Vec<Table> =
            (0..2).map(|_| (0..action_count).map(|_| draw_row()).collect()).collect();
        // The last kind ties only at the beliefs that exclude state 0.
        let compute_payoff = |action: usize, state: usize| match seed % 4 {
            0 => -&receivers[0][action][state],
            1 => receivers[0][action ^ 1][state].clone(),
            2 => &receivers[0][action][state] + &receivers[1][action][state],
            _ => receivers[usize::from(state == 0)][action][state].clone(),
        };
        let sender: Table = (0..action_count)
            .map(|action| (0..state_count).map(|state| compute_payoff(action, state)).collect())
            .collect();
        let prior = vec![ratio(1, state_count); state_count];
        let game = Game::new(prior, sender.clone(), receivers.clone()).unwrap();
        let vertices = enumerate_all(&game);
        for (index, belief) in compute_exact_beliefs(&game, &vertices).iter().enumerate() {
            let payoff = |action: &usize| compute_dot_product(&sender[*action], belief);
            for (receiver, &actual) in receivers.iter().zip(vertices.actions(index)) {
                let expected =
                    find_best_responses(receiver, belief).into_iter().rev().max_by_key(payoff);
                assert_eq!(Some(actual as usize), expected, "seed={seed} index={index}");
            }
        }
    }
}

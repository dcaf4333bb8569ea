//! Tests each persuasion solver on known optima, against the other solvers, and by its dual prices.

use std::num::NonZeroUsize;

use pyalgotalk_core::numeric::exact::{IBig, ratio, to_float};
use pyalgotalk_core::numeric::random::Rng;
use pyalgotalk_core::persuasion::{
    Formulation, Game, Goal, MultiReceiverGame, Problem, Response, Solution, compute_payoff_set,
    solve,
};
use pyalgotalk_core::{Error, Rational, TaskContext};

const METHODS: [Formulation; 2] = [Formulation::Posteriors, Formulation::Direct];

/// Payoffs by action and state.
type Table = Vec<Vec<i64>>;

/// A game in plain integers, from which the tests compute payoffs without the library.
struct TestGame {
    prior_mass: Vec<i64>,
    sender: Table,
    receivers: Vec<Table>,
}

fn compute_dot(row: &[i64], mass: &[IBig]) -> IBig {
    row.iter().zip(mass).map(|(payoff, mass)| mass * payoff).sum()
}

impl TestGame {
    /// Small payoffs make ties, and so degenerate programs, common.
    fn draw(rng: &mut Rng, type_count: usize, action_count: usize, state_count: usize) -> Self {
        let mut draw_row =
            || Vec::from_iter((0..state_count).map(|_| 1 + rng.next_below(5) as i64));
        let prior_mass = draw_row();
        let mut draw_table = || (0..action_count).map(|_| draw_row()).collect();
        let sender = draw_table();
        Self { prior_mass, sender, receivers: (0..type_count).map(|_| draw_table()).collect() }
    }

    fn to_game(&self) -> Game {
        let convert = |table: &Table| {
            table.iter().map(|row| row.iter().map(|&payoff| payoff.into()).collect()).collect()
        };
        let total: i64 = self.prior_mass.iter().sum();
        let prior = self.prior_mass.iter().map(|&mass| ratio(mass, total)).collect();
        Game::new(prior, convert(&self.sender), self.receivers.iter().map(convert).collect())
            .unwrap()
    }

    /// Maximizes the sender's payoff against uniformly distributed exact receivers.
    fn build_problem(&self, method: Formulation) -> Problem {
        let weights = vec![ratio(1, self.receivers.len()); self.receivers.len()];
        Problem { method, ..Problem::new(Goal::Weighted(weights)) }
    }

    fn solve_problem(&self, problem: &Problem) -> Result<Solution, Error> {
        solve(&self.to_game(), problem, &TaskContext::default())
    }

    /// The sender's payoff at `mass`, against types with `weights` who break ties in its favor.
    fn compute_sender_payoff(&self, mass: &[IBig], weights: &[Rational]) -> Rational {
        self.receivers.iter().zip(weights).fold(Rational::ZERO, |sum, (receiver, weight)| {
            let actions = receiver.iter().zip(&self.sender);
            let payoffs = actions.map(|(a, b)| (compute_dot(a, mass), compute_dot(b, mass)));
            sum + weight * payoffs.max().unwrap().1
        })
    }

    /// Asserts that the scheme is Bayes plausible and attains its value, and that the prices
    /// average to that value and majorize the payoff on a grid of beliefs.
    fn assert_optimal(&self, solution: &Solution) {
        let total: IBig = solution.joint.iter().flatten().sum();
        let prior_total: i64 = self.prior_mass.iter().sum();
        for (state, prior) in self.prior_mass.iter().enumerate() {
            let marginal: IBig = solution.joint.iter().map(|mass| &mass[state]).sum();
            assert_eq!(marginal * prior_total, &total * prior);
        }
        let payoffs =
            solution.joint.iter().map(|mass| self.compute_sender_payoff(mass, &solution.weights));
        assert_eq!(
            payoffs.fold(Rational::ZERO, |sum, payoff| sum + payoff) / total,
            solution.value
        );
        let compute_price = |mass: &[i64]| {
            ratio(compute_dot(mass, &solution.prices), solution.price_denominator.clone())
        };
        assert_eq!(compute_price(&self.prior_mass), &solution.value * ratio(prior_total, 1));
        let state_count = self.prior_mass.len() as u32;
        for index in 1..4i64.pow(state_count) {
            let mass = Vec::from_iter((0..state_count).map(|state| index / 4i64.pow(state) % 4));
            let exact_mass = Vec::from_iter(mass.iter().map(|&entry| IBig::from(entry)));
            assert!(
                compute_price(&mass) >= self.compute_sender_payoff(&exact_mass, &solution.weights)
            );
        }
    }
}

/// Kamenica and Gentzkow's example. The states are guilty and innocent, and action 1 convicts.
fn build_prosecutor_game() -> TestGame {
    TestGame {
        prior_mass: vec![3, 7],
        sender: vec![vec![0, 0], vec![1, 1]],
        receivers: vec![vec![vec![0, 1], vec![1, 0]]],
    }
}

#[test]
fn both_formulations_return_equal_certified_optima() {
    let mut rng = Rng::new(0, 0, 0);
    for case in 0..60 {
        let game = TestGame::draw(&mut rng, 1 + case % 3, 2 + case / 3 % 2, 2 + case / 6 % 3);
        let weighted = game.build_problem(Formulation::Auto);
        for problem in [Problem::new(Goal::Robust), weighted] {
            let [first, second] = METHODS.map(|method| {
                let solution = game.solve_problem(&Problem { method, ..problem.clone() }).unwrap();
                assert_eq!(solution.method, method);
                game.assert_optimal(&solution);
                solution.value
            });
            assert_eq!(first, second, "case {case}");
        }
    }
}

#[test]
fn types_with_zero_weight_do_not_affect_the_value() {
    let mut game = build_prosecutor_game();
    game.receivers.insert(0, vec![vec![1, 1], vec![0, 0]]);
    let weights = vec![Rational::ZERO, Rational::ONE];
    let solution = game.solve_problem(&Problem::new(Goal::Weighted(weights.clone()))).unwrap();
    assert_eq!((&solution.value, &solution.weights), (&ratio(3, 5), &weights));
    assert!(solution.actions.iter().all(|actions| actions.len() == 2 && actions[0] == 0));
}

#[test]
fn receiver_floor_has_known_value_and_dual_price() {
    let game = build_prosecutor_game();
    for method in METHODS {
        let solve_with_floor = |floor| {
            game.solve_problem(&Problem {
                floors: [None, Some(floor)],
                ..game.build_problem(method)
            })
        };
        let solution = solve_with_floor(ratio(9, 10)).unwrap();
        assert_eq!(solution.value, ratio(2, 5));
        assert_eq!(solution.floor_prices, [Rational::ZERO, Rational::ONE]);
        let message = solve_with_floor(ratio(11, 10)).unwrap_err().to_string();
        assert!(message.starts_with("no scheme meets receiver_floor=1.1"), "{message}");
    }
}

#[test]
fn signal_limit_interpolates_between_no_information_and_the_optimum() {
    // The receiver guesses the state and the sender wants it to be right, so k signals earn k / 4.
    let identity: Table = (0..4).map(|a| (0..4).map(|b| i64::from(a == b)).collect()).collect();
    let game =
        TestGame { prior_mass: vec![1; 4], sender: identity.clone(), receivers: vec![identity] };
    for method in METHODS {
        for limit in 1..=5 {
            let problem =
                Problem { max_signals: NonZeroUsize::new(limit), ..game.build_problem(method) };
            let solution = game.solve_problem(&problem).unwrap();
            assert_eq!(
                (solution.joint.len(), solution.value),
                (limit.min(4), ratio(limit.min(4), 4))
            );
        }
    }
}

#[test]
fn approximate_region_search_matches_enumerated_posteriors() {
    let solve_with_margin = |game: &TestGame, margin: Rational| {
        METHODS.map(|method| {
            let response = Response::Approximate { margin: margin.clone() };
            game.solve_problem(&Problem { response, ..game.build_problem(method) }).unwrap().value
        })
    };
    assert_eq!(
        solve_with_margin(&build_prosecutor_game(), ratio(1, 5)),
        [ratio(1, 2), ratio(1, 2)]
    );
    let mut rng = Rng::new(1, 0, 0);
    for case in 0..20 {
        let game = TestGame::draw(&mut rng, 1 + case % 2, 3, 2 + case / 2 % 2);
        let [enumerated, searched] = solve_with_margin(&game, ratio(1, 2));
        assert_eq!(enumerated, searched, "case {case}");
    }
}

#[test]
fn logit_value_matches_a_grid_search_over_the_convicting_posterior() {
    let game = build_prosecutor_game();
    let response = Response::Logit { precision: ratio(10, 1) };
    let problem = Problem { response, ..game.build_problem(Formulation::Auto) };
    let solution = game.solve_problem(&problem).unwrap();
    // The payoff is S-shaped, so the optimum splits the prior into certain innocence and one belief.
    let payoff = |belief: f64| 1.0 / (1.0 + (10.0 * (1.0 - 2.0 * belief)).exp());
    let beliefs = (30_000..=100_000).map(|step| f64::from(step) / 1e5);
    let values = beliefs.map(|belief| payoff(0.0) + 0.3 / belief * (payoff(belief) - payoff(0.0)));
    let expected = values.fold(0.0, f64::max);
    let (value, gap) = (to_float(&solution.value), to_float(&solution.gap));
    assert!((0.0..1e-6).contains(&gap), "gap is {gap}");
    assert!((value - expected).abs() < 1e-6 && value + gap >= expected, "{value} and {expected}");
}

#[test]
fn price_discrimination_has_the_known_payoff_triangle() {
    // Bergemann, Brooks and Morris: buyer surplus and seller profit, for values 1, 2 and 3.
    let game = TestGame {
        prior_mass: vec![1; 3],
        sender: vec![vec![0, 1, 2], vec![0, 0, 1], vec![0, 0, 0]],
        receivers: vec![vec![vec![1, 1, 1], vec![0, 2, 2], vec![0, 0, 3]]],
    };
    let task = TaskContext::default();
    let payoff_set = compute_payoff_set(&game.to_game(), vec![Rational::ONE], None, &task).unwrap();
    let actual = Vec::from_iter(payoff_set.vertices.into_iter().map(|vertex| vertex.payoffs));
    assert_eq!(actual, [[0, 4], [2, 4], [0, 6]].map(|pair| pair.map(|thirds| ratio(thirds, 3))));
}

#[test]
fn private_signals_beat_public_signals_in_a_majority_vote() {
    // Each of three jurors wants its own vote to match the state, and the sender wants two of them.
    let build_juror = |juror: u32| {
        (0..8).map(|profile| vec![profile >> juror & 1, !profile >> juror & 1]).collect()
    };
    let profile_game = TestGame {
        prior_mass: vec![3, 7],
        sender: (0..8u32).map(|profile| vec![i64::from(profile.count_ones() >= 2); 2]).collect(),
        receivers: (0..3).rev().map(build_juror).collect(),
    };
    let game = MultiReceiverGame::new(profile_game.to_game(), vec![2; 3]).unwrap();
    let compute_value = |method, is_public| {
        let problem = profile_game.build_problem(method);
        game.solve(&problem, is_public, &TaskContext::default()).unwrap().value
    };
    assert_eq!(compute_value(Formulation::Direct, false), ratio(3, 4));
    assert_eq!(METHODS.map(|method| compute_value(method, true)), [ratio(3, 5), ratio(3, 5)]);
    let error = MultiReceiverGame::new(profile_game.to_game(), vec![2, 4]).unwrap_err();
    assert!(error.to_string().starts_with("action_counts is [2, 4]"), "{error}");
}

#[test]
fn inconsistent_problems_are_errors_that_name_the_fields() {
    let game = build_prosecutor_game();
    let (valid, robust) = (game.build_problem(Formulation::Auto), Problem::new(Goal::Robust));
    let (response, max_signals) =
        (Response::Approximate { margin: Rational::ONE }, NonZeroUsize::new(2));
    let welfare = [Rational::ONE, Rational::ONE];
    for (problem, expected) in [
        (Problem { objective: [Rational::ZERO, Rational::ZERO], ..valid.clone() }, "both 0"),
        (
            Problem { response: response.clone(), max_signals, ..valid.clone() },
            "with max_signals=2",
        ),
        (Problem { response, objective: welfare.clone(), ..valid }, "receiver_weight=1; against"),
        (Problem { objective: welfare, ..robust.clone() }, "receiver_weight=1; the robust goal"),
        (Problem { max_signals, ..robust }, "does not support max_signals=2"),
        (Problem::new(Goal::Weighted(vec![ratio(1, 2); 2])), "weights has 2 entries"),
    ] {
        let Err(Error::Invalid(message)) = game.solve_problem(&problem) else {
            panic!("{problem:?}")
        };
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn direct_formulation_lists_only_the_obedient_profiles_of_many_types() {
    // Type k acts if the mean state is at least k / 4, so few of the 2^30 profiles are obedient.
    let build_type = |k: i64| vec![vec![0; 4], (0..4).map(|state| 4 * state - k).collect()];
    let mut rng = Rng::new(2, 0, 0);
    for _ in 0..3 {
        let receivers = (0..30).map(|index| build_type(index * 7 % 30 - 9)).collect();
        let game = TestGame { receivers, ..TestGame::draw(&mut rng, 1, 2, 4) };
        for method in METHODS {
            game.assert_optimal(&game.solve_problem(&game.build_problem(method)).unwrap());
        }
    }
}

#[test]
fn warm_started_payoff_set_has_the_support_function_of_independent_solves() {
    let task = TaskContext::default();
    // Few types select the direct formulation, and few states the posteriors.
    let cases =
        [(2, 4, 14, 1000), (2, 4, 14, 3), (1, 5, 20, 1 << 60), (9, 3, 3, 1000), (9, 3, 3, 3)];
    for (type_count, action_count, state_count, bound) in cases {
        let game = Game::random(type_count, action_count, state_count, bound, 3).unwrap();
        let weights = vec![ratio(1, type_count); type_count];
        let vertices = compute_payoff_set(&game, weights.clone(), None, &task).unwrap().vertices;
        assert!(vertices.len() > 2);
        for (from, to) in vertices.iter().zip(vertices.iter().cycle().skip(1)) {
            let objective = [&to.payoffs[1] - &from.payoffs[1], &from.payoffs[0] - &to.payoffs[0]];
            let actual = &objective[0] * &from.payoffs[0] + &objective[1] * &from.payoffs[1];
            let problem = Problem { objective, ..Problem::new(Goal::Weighted(weights.clone())) };
            assert_eq!(actual, solve(&game, &problem, &task).unwrap().value, "bound={bound}");
        }
    }
}

#[test]
fn approximate_search_is_exact_for_margins_and_payoffs_of_any_scale() {
    let task = TaskContext::default();
    for (seed, bound) in (0..18).zip([3, 1000, 1 << 60].into_iter().cycle()) {
        let game = Game::random(2, 3, 3, bound, seed).unwrap();
        let goal = if seed < 9 { Goal::Weighted(vec![ratio(1, 2); 2]) } else { Goal::Robust };
        for margin in [ratio(1, 1u64 << 60), ratio(1, 1), ratio(bound, 5), ratio(3 * bound, 1)] {
            let response = Response::Approximate { margin };
            let [enumerated, searched] = METHODS.map(|method| {
                let problem =
                    Problem { response: response.clone(), method, ..Problem::new(goal.clone()) };
                solve(&game, &problem, &task).unwrap().value
            });
            assert_eq!(enumerated, searched, "seed={seed} {response:?}");
        }
    }
}

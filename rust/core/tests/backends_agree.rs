//! Every backend gives the bytes of the scalar backend, on generated experiments.

use pyalgotalk_core::TaskContext;
use pyalgotalk_core::cheap_talk::{Experiment, Options, Run, find_sweeps, simulate};
use pyalgotalk_core::numeric::random::Rng;
use pyalgotalk_core::numeric::simd::VectorPath;
use serde_json::{Value, json};

struct Generator(Rng);

impl Generator {
    fn choose(&mut self, candidates: Value) -> Value {
        let candidates = candidates.as_array().unwrap();
        candidates[self.0.next_below(candidates.len() as u64) as usize].clone()
    }

    fn generate_game(&mut self, state_counts: Value) -> Value {
        let state_count = self.choose(state_counts).as_u64().unwrap();
        let mut game = json!({
            "states": state_count,
            "lying_cost": self.choose(json!([0, 0, 0, 0.3])),
            "messages": self.choose(json!([null, null, 2, 16, 19])),
        });
        let loss = self.choose(json!(["quadratic", "quadratic", "absolute", "quartic", "tables"]));
        if loss == "tables" {
            for player in ["sender", "receiver"] {
                let mut generate_row = |_| {
                    (0..state_count).map(|_| self.choose(json!([-1, 0, 0, 2]))).collect::<Value>()
                };
                game[player] = (0..3).map(&mut generate_row).collect();
            }
        } else {
            (game["loss"], game["bias"]) = (loss, self.choose(json!([0, 0.07, -0.2, 0.6])));
        }
        if self.choose(json!([false, false, true])) == true {
            let weights: Vec<u64> = (0..state_count).map(|state| (state + 1) % 3).collect();
            let total: u64 = weights.iter().sum();
            game["prior"] =
                weights.iter().map(|weight| json!(format!("{weight}/{total}"))).collect();
        }
        game
    }

    fn generate_epsilon_greedy(&mut self) -> Value {
        json!({
            "kind": "epsilon_greedy",
            "epsilon": self.choose(json!([0, 0.15, 0.15, 0.5, 1])),
            "decay": self.choose(json!([0, 0, 0, 0.001, 0.03])),
            "decay_from": self.choose(json!([0, 300, "convergence"])),
            "ties": self.choose(json!(["first", "random"])),
        })
    }

    fn generate_q_learner(&mut self, kind: &str, exploration: Value) -> Value {
        json!({
            "kind": kind,
            "alpha": self.choose(json!([0.1, 0.4, 1])),
            "alpha_decay": self.choose(json!([0, 0, 0, 0.01])),
            "discount": self.choose(json!([0, 0, 0, 0.8])),
            "init": self.choose(json!([null, "zero", "constant", "random", "revealing"])),
            "exploration": exploration,
        })
    }

    /// A Q-learner whose tag is `q_kind`, an urn, or one of `others`.
    fn generate_agent(&mut self, q_kind: &str, others: Value) -> Value {
        let epsilon_greedy = self.generate_epsilon_greedy();
        let softmax = json!({
            "kind": "softmax",
            "temperature": self.choose(json!([null, 0.3])),
            "decay": self.choose(json!([0, 4e-5, 0.002, 5])),
        });
        let urn = json!({
            "kind": "urn",
            "forgetting": self.choose(json!([0, 0, 0.05])),
            "experimentation": self.choose(json!([0, 0, 0.1])),
        });
        let learners = [epsilon_greedy, softmax].map(|rule| self.generate_q_learner(q_kind, rule));
        self.choose(
            learners.into_iter().chain([urn]).chain(others.as_array().cloned().unwrap()).collect(),
        )
    }

    fn generate_experiment(&mut self, game: Value, sender: Value, receiver: Value) -> Value {
        json!({
            "game": game, "sender": sender, "receiver": receiver,
            "runs": self.choose(json!([1, 1, 9, 21])), "periods": 700, "seed": self.0.next_below(1 << 40),
            "first_run": 0, "stop_early": true, "snapshots": [450], "convergence_window": 40,
            "payoff_window": self.choose(json!([null, null, 500])),
            "partition_shares_from": self.choose(json!([null, null, 100])),
        })
    }

    /// Cells with quadratic loss that share their states, messages, prior and seed.
    fn generate_sweep(&mut self, state_counts: Value, runs: usize, periods: u64) -> Value {
        let base = self.generate_game(state_counts);
        let (seed, cell_count) = (self.0.next_below(1 << 40), 4 + self.0.next_below(15));
        // Without decays, lying costs and scaled losses, the backend has a loop of its own.
        let is_basic = self.0.next_below(2) == 0;
        let generate_cell = |_| {
            let mut game = json!({
                "states": base["states"], "messages": base["messages"], "prior": base["prior"],
                "loss": "quadratic", "lying_cost": 0,
                "bias": self.choose(json!([0, 0, 0.07, -0.2, 0.6])),
            });
            let mut exploration = self.generate_epsilon_greedy();
            if is_basic {
                exploration["decay"] = json!(0);
            } else {
                game["lying_cost"] = self.choose(json!([0, 0, 0, 0.3]));
                game["loss_scale"] = self.choose(json!([1, 1, 1, 2.5]));
            }
            let mut sender = self.generate_q_learner("q_learner", exploration);
            (sender["alpha_decay"], sender["discount"]) = (json!(0), json!(0));
            json!({
                "game": game, "sender": sender, "receiver": {"kind": "bayesian", "every": 1},
                "runs": runs, "periods": periods + self.0.next_below(2) * 100, "seed": seed,
                "first_run": 0, "stop_early": self.choose(json!([true, false])),
                "snapshots": self.choose(json!([0, 3, [450]])),
                "convergence_window": self.choose(json!([40, 200])),
            })
        };
        (0..cell_count).map(generate_cell).collect()
    }
}

/// Compares `backend`, or the default choice of backends, on `thread_count` threads.
fn assert_all_agree_with_scalar(
    backend: Option<&'static str>,
    specifications: &Value,
    thread_count: usize,
) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
    let experiments: Vec<Experiment> = serde_json::from_value(specifications.clone()).unwrap();
    let run_backend = |backend, path| -> Vec<Run> {
        let options = Options { backend, ..Options::default() };
        pool.install(|| simulate(&experiments, options, &TaskContext::with_vector_path(path)))
            .unwrap()
    };
    let expected = run_backend(Some("scalar"), VectorPath::default());
    for path in VectorPath::available() {
        assert!(run_backend(backend, path) == expected, "path={}: {specifications}", path.name);
    }
}

fn assert_agrees_with_scalar(backend: &'static str, specification: &Value) {
    assert_all_agree_with_scalar(Some(backend), &json!([specification]), 1);
}

#[test]
fn shared_draws_backend_agrees_with_scalar() {
    let mut generator = Generator(Rng::new(2, 0, 0));
    for _ in 0..60 {
        let cells = generator.generate_sweep(json!([2, 3, 5, 8, 9, 15, 17, 33]), 1, 700);
        assert_all_agree_with_scalar(Some("shared_draws"), &cells, 1);
    }
}

#[test]
fn shared_draws_backend_agrees_with_scalar_at_its_largest_dimensions() {
    let mut cells = Generator(Rng::new(4, 0, 0)).generate_sweep(json!([256]), 1, 2000);
    cells.as_array_mut().unwrap().truncate(2);
    for cell in cells.as_array_mut().unwrap() {
        (cell["game"]["messages"], cell["snapshots"]) = (json!(256), json!(0));
    }
    assert_all_agree_with_scalar(Some("shared_draws"), &cells, 1);
}

/// The longer runs span two epochs, so those that stop by proof leave vectors to be regrouped.
#[test]
fn scheduled_sweeps_agree_with_scalar() {
    let mut generator = Generator(Rng::new(3, 0, 0));
    for (index, periods) in [9_000, 9_000, 9_000, 9_000, 70_000, 70_000].into_iter().enumerate() {
        let mut cells = generator.generate_sweep(json!([3, 7, 9]), 2, periods);
        if index % 3 == 0 {
            for cell in cells.as_array_mut().unwrap() {
                cell["before"] = json!([{"periods": 500, "restarts": ["sender"]}]);
            }
        }
        let mut unshared = cells[0].clone();
        unshared["first_run"] = json!(1);
        cells.as_array_mut().unwrap().insert(0, unshared);
        let experiments: Vec<Experiment> = serde_json::from_value(cells.clone()).unwrap();
        let mut sweeps = find_sweeps(&experiments);
        sweeps.iter_mut().for_each(|indices| indices.sort_unstable());
        assert_eq!(sweeps, [Vec::from_iter(1..experiments.len())]);
        assert_all_agree_with_scalar(None, &cells, 1 + index % 3);
    }
}

#[test]
fn epsilon_greedy_backend_agrees_with_scalar() {
    let mut generator = Generator(Rng::new(0, 0, 0));
    for index in 0..300 {
        let game = generator.generate_game(json!([2, 3, 5, 8, 9, 15, 17, 33, 70]));
        let exploration = generator.generate_epsilon_greedy();
        let sender = generator.generate_q_learner("q_learner", exploration);
        let receiver = match index % 6 {
            0 => json!({"kind": "naive"}),
            1 => json!({"kind": "bayesian", "every": generator.choose(json!([2, 7, 600]))}),
            _ => json!({"kind": "bayesian", "every": 1}),
        };
        assert_agrees_with_scalar(
            "epsilon_greedy",
            &generator.generate_experiment(game, sender, receiver),
        );
    }
}

/// Rewards such as 0.1 make the running sums round, and the longest runs outlast their refresh.
#[test]
fn urn_backend_agrees_with_scalar() {
    let mut generator = Generator(Rng::new(4, 0, 0));
    for index in 0..40 {
        let state_count = generator.choose(json!([2, 3, 5, 9, 13])).as_u64().unwrap();
        let mut game = json!({"states": state_count, "messages": state_count + index % 3});
        for player in ["sender", "receiver"] {
            let mut generate_row = |action| {
                let reward = generator.choose(json!([1, 1, 0.1, 7.3, 0]));
                let get_payoff = |state| if state == action { reward.clone() } else { json!(0) };
                (0..state_count).map(get_payoff).collect::<Value>()
            };
            game[player] = (0..state_count).map(&mut generate_row).collect();
        }
        let init = generator.choose(json!([null, 0.3, 1e-12, 1e9]));
        let urn = json!({"kind": "urn", "forgetting": 0, "experimentation": 0, "init": init});
        let mut experiment = generator.generate_experiment(game, urn.clone(), urn);
        if index % 10 == 0 {
            (experiment["runs"], experiment["periods"]) = (json!(1), json!(150_000));
        }
        assert_agrees_with_scalar("urns", &experiment);
    }
}

#[test]
fn batched_backend_agrees_with_scalar() {
    let mut generator = Generator(Rng::new(1, 0, 0));
    for _ in 0..150 {
        let game = generator.generate_game(json!([2, 3, 5, 9, 17]));
        let sender = generator
            .generate_agent("q_learner", json!([{"kind": "exp3", "gamma": 0.2, "init": "zero"}]));
        let responders = json!([
            {"kind": "bayesian", "every": 1},
            {"kind": "bayesian", "every": 7},
            {"kind": "empirical", "rate": 0.05, "credulous": true},
            {"kind": "naive"},
        ]);
        let receiver = generator.generate_agent("q_receiver", responders);
        assert_agrees_with_scalar(
            "batched",
            &generator.generate_experiment(game, sender, receiver),
        );
    }
}

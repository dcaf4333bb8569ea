//! Known answers of the agents, parameter validation and checkpoints, through the public API.

use pyalgotalk_core::cheap_talk::{Checkpoint, Experiment, Options, Run, resume, simulate, trace};
use pyalgotalk_core::{Result, TaskContext};
use serde_json::{Value, json};

fn create_experiment(game: Value, sender: Value, receiver: Value, periods: u64) -> Experiment {
    serde_json::from_value(json!({
        "game": game, "sender": sender, "receiver": receiver, "runs": 6, "periods": periods,
        "seed": 3, "first_run": 0, "stop_early": false, "snapshots": 0, "convergence_window": 100,
    }))
    .unwrap()
}

fn run_experiment(experiment: &Experiment) -> Result<Vec<Run>> {
    simulate(std::slice::from_ref(experiment), Options::default(), &TaskContext::default())
}

fn create_q_learner(alpha: f64, epsilon: f64) -> Value {
    json!({
        "kind": "q_learner", "alpha": alpha, "alpha_decay": 0,
        "exploration": {"kind": "epsilon_greedy", "epsilon": epsilon, "decay": 0, "decay_from": 0},
    })
}

fn list_senders() -> [Value; 4] {
    [
        create_q_learner(0.1, 0.3),
        json!({"kind": "exp3", "gamma": 0.2, "init": "zero"}),
        json!({"kind": "urn", "forgetting": 0.02, "experimentation": 0}),
        json!({"kind": "ucb", "bonus": 0.1}),
    ]
}

#[test]
fn every_sender_learns_to_exaggerate_to_naive_receiver() {
    let game = json!({"states": 3, "bias": 0.5});
    for sender in list_senders().into_iter().filter(|sender| sender["kind"] != "urn") {
        let experiment =
            create_experiment(game.clone(), sender.clone(), json!({"kind": "naive"}), 20_000);
        for run in run_experiment(&experiment).unwrap() {
            assert_eq!(run.last.policy, [1, 2, 2], "{sender}");
        }
    }
}

#[test]
fn ucb_tries_every_message_before_repeating_one() {
    let sender = json!({"kind": "ucb", "bonus": 1.0});
    let experiment = create_experiment(json!({"states": 4}), sender, json!({"kind": "naive"}), 200);
    let periods = trace(&experiment, 0, 0..200, &TaskContext::default()).unwrap();
    for state in 0..4 {
        let visits = periods.iter().filter(|period| period.state == state);
        let mut messages: Vec<_> = visits.take(4).map(|period| period.message).collect();
        messages.sort_unstable();
        assert_eq!(messages, [0, 1, 2, 3]);
    }
}

#[test]
fn urn_weights_sum_to_initial_weights_plus_rewards() {
    let game = json!({"states": 2, "sender": [[1, 0], [0, 1]], "receiver": [[1, 0], [0, 1]]});
    let urn = json!({"kind": "urn", "forgetting": 0, "experimentation": 0});
    for run in run_experiment(&create_experiment(game, urn.clone(), urn, 500)).unwrap() {
        let Checkpoint { sender, statistics, .. } = run.checkpoint;
        assert_eq!(sender.values.iter().sum::<f64>(), 4.0 + statistics.payoff_totals.unwrap()[0]);
    }
}

#[test]
fn serialized_checkpoints_resume_to_bytes_of_longer_run() {
    let (game, receiver) =
        (json!({"states": 5, "bias": 0.1}), json!({"kind": "ucb", "bonus": 0.3}));
    for sender in list_senders() {
        let [short, long] = [300, 800].map(|periods| {
            create_experiment(game.clone(), sender.clone(), receiver.clone(), periods)
        });
        let checkpoints: Vec<_> =
            run_experiment(&short).unwrap().into_iter().map(|run| run.checkpoint).collect();
        let checkpoints =
            serde_json::from_str(&serde_json::to_string(&checkpoints).unwrap()).unwrap();
        let resumed = resume(&long, checkpoints, Options::default(), &TaskContext::default());
        assert!(resumed.unwrap() == run_experiment(&long).unwrap(), "{sender}");
    }
}

#[test]
fn invalid_checkpoints_are_rejected() {
    let experiment = create_experiment(
        json!({"states": 3}),
        create_q_learner(0.1, 0.1),
        json!({"kind": "naive"}),
        10,
    );
    let valid = run_experiment(&experiment).unwrap().remove(0).checkpoint;
    let assert_rejected = |count, corrupt: fn(&mut Checkpoint), expected: &str| {
        let mut checkpoint = valid.clone();
        corrupt(&mut checkpoint);
        let result = resume(
            &experiment,
            vec![checkpoint; count],
            Options::default(),
            &TaskContext::default(),
        );
        let message = result.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    };
    assert_rejected(3, |_| {}, "checkpoint count is 3; expected runs=6");
    assert_rejected(6, |checkpoint| checkpoint.phase_index = 1, "phase_index=1");
    assert_rejected(6, |checkpoint| checkpoint.statistics.period_count = 11, "period_count=11");
    assert_rejected(6, |checkpoint| checkpoint.statistics.last_change = 11, "counters");
    assert_rejected(6, |checkpoint| checkpoint.sender.values[0] = f64::NAN, "not a finite number");
    assert_rejected(6, |checkpoint| checkpoint.sender.greedy[0] = 3, "3 rows of 3 choices");
}

#[test]
fn parameter_outside_its_range_is_rejected() {
    for (sender, expected) in [
        (create_q_learner(2.0, 0.1), "alpha is 2.0; it must lie in (0.0, 1.0]"),
        (create_q_learner(0.1, -1.0), "epsilon is -1.0"),
        (json!({"kind": "exp3", "gamma": 0, "init": "zero"}), "gamma is 0.0"),
        (json!({"kind": "urn", "forgetting": 1, "experimentation": 0}), "forgetting is 1.0"),
        (json!({"kind": "ucb", "bonus": -1}), "bonus is -1.0"),
    ] {
        let experiment =
            create_experiment(json!({"states": 3}), sender, json!({"kind": "naive"}), 1);
        let message = run_experiment(&experiment).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

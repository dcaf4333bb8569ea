//! Regret bounds, checkpoints, known solutions and parameter validation of the online learners.

use std::sync::Arc;

use pyalgotalk_core::numeric::exact::ratio;
use pyalgotalk_core::persuasion::Game;
use pyalgotalk_core::persuasion::online::exploration::Estimator;
use pyalgotalk_core::persuasion::online::learners::LearnerSpec;
use pyalgotalk_core::persuasion::online::live::{EventId, ExpiryPolicy, LiveSender};
use pyalgotalk_core::persuasion::online::simulation::{
    Delay, OnlineExperiment, RegretReport, TypeDistribution, TypeSequenceSpec, replay_blocks,
    replay_types, simulate,
};
use pyalgotalk_core::persuasion::online::{ActionCountTable, PosteriorTable, Signal};
use pyalgotalk_core::{Error, Result, TaskContext};
use serde_json::{Value, json};

const NO_EXPIRY: ExpiryPolicy =
    ExpiryPolicy { max_pending_count: usize::MAX, max_age: u64::MAX, timeout: None };

fn list_full_feedback_specs() -> [Value; 3] {
    [
        json!({"kind": "hedge"}),
        json!({"kind": "perturbed_leader", "lazy": false}),
        json!({"kind": "perturbed_leader", "lazy": true}),
    ]
}

fn create_block_spec(overrides: Value) -> Value {
    let mut spec = json!({"kind": "block_exploration", "parameters": "practical", "learner": {"kind": "hedge"}});
    spec.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    spec
}

fn create_thompson_spec() -> Value {
    json!({"kind": "thompson", "margin": 0})
}

fn create_default_spec() -> Value {
    json!({"kind": "guarded_thompson"})
}

fn list_partial_feedback_specs() -> [Value; 4] {
    [
        create_block_spec(json!({"horizon": 20_000})),
        json!({"kind": "linear_bandit"}),
        create_thompson_spec(),
        create_default_spec(),
    ]
}

fn list_all_specs() -> impl Iterator<Item = Value> {
    list_full_feedback_specs().into_iter().chain(list_partial_feedback_specs())
}

fn parse_spec(spec: &Value) -> LearnerSpec {
    serde_json::from_value(spec.clone()).unwrap()
}

/// State 0 has prior 3/10. The sender earns 1 from action 1, which type i takes if and only if
/// state 0 has probability at least `thresholds[i]` tenths.
fn create_threshold_game(thresholds: &[i32]) -> Arc<Game> {
    let create_table = |rows: [[i32; 2]; 2]| rows.map(|row| row.map(Into::into).to_vec()).to_vec();
    let receivers = thresholds.iter().map(|&tenths| create_table([[0, 0], [10 - tenths, -tenths]]));
    let prior = vec![ratio(3, 10), ratio(7, 10)];
    Arc::new(Game::new(prior, create_table([[0, 0], [1, 1]]), receivers.collect()).unwrap())
}

fn create_independent_types(weights: &[f64]) -> TypeSequenceSpec {
    let phases = vec![TypeDistribution::Categorical(weights.to_vec())];
    TypeSequenceSpec::Phases { phases, phase_length: u64::MAX }
}

/// Against these types the optimal scheme induces belief 0.8, and earns 0.3 / 0.8.
fn create_experiment(spec: &Value, round_count: u64) -> OnlineExperiment {
    let types = create_independent_types(&[0.2, 0.8]);
    OnlineExperiment::new(create_threshold_game(&[4, 8]), parse_spec(spec), types, round_count)
}

fn simulate_one(experiment: OnlineExperiment) -> Result<RegretReport> {
    Ok(simulate(&[experiment], true, &TaskContext::default())?.remove(0))
}

fn compute_mean_regret(report: &RegretReport, curve_index: usize) -> f64 {
    report.runs.iter().map(|run| run.curve[curve_index].regret).sum::<f64>()
        / report.runs.len() as f64
}

fn create_table(spec: &LearnerSpec) -> Arc<PosteriorTable> {
    let (game, task) = (create_threshold_game(&[4, 6, 8]), TaskContext::default());
    Arc::new(spec.build_table(game, None, &task).unwrap())
}

fn create_live_sender(spec: &Value, seed: u64, expiry_policy: ExpiryPolicy) -> Result<LiveSender> {
    let (spec, history) = (parse_spec(spec), ActionCountTable::default());
    LiveSender::new(
        create_table(&spec),
        &spec,
        history,
        seed,
        expiry_policy,
        &TaskContext::default(),
    )
}

/// Sends `event_count` events, and delivers each one's feedback three events later. Returns each
/// event's scheme and signal index.
fn drive_sender(
    sender: &mut LiveSender,
    spec: &Value,
    event_count: usize,
) -> Vec<(Vec<Signal>, usize)> {
    let (task, has_full_feedback) =
        (TaskContext::default(), list_full_feedback_specs().contains(spec));
    let run_round = |index: usize| {
        let id = sender.event_counts().sent_count;
        let event = sender.send_signal(Some(EventId::Integer(id)), index % 2, &task).unwrap();
        if let Some(due_id) = id.checked_sub(3) {
            let type_index = due_id as usize * 7 % 11 % 3;
            let due_id = &EventId::Integer(due_id);
            let due = sender.get_pending_event(due_id, &task).unwrap();
            let action =
                due.scheme.resolve_table(sender.table()).actions(due.posterior())[type_index];
            match has_full_feedback {
                true => sender.observe_type(Some(due_id), type_index, &task).unwrap(),
                false => sender.observe_event(due_id, action, &task).unwrap(),
            }
        }
        (event.scheme.signals.clone(), event.signal_index)
    };
    (0..event_count).map(run_round).collect()
}

#[track_caller]
fn assert_invalid<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    assert!(
        matches!(&result, Err(Error::Invalid(message)) if message.contains(expected)),
        "expected an error containing {expected:?}, got {result:?}"
    );
}

#[test]
fn mean_regret_is_within_bound_at_every_reported_round() {
    let switching = TypeSequenceSpec::Phases {
        phases: [0, 1].map(TypeDistribution::Constant).to_vec(),
        phase_length: 3000,
    };
    for spec in list_all_specs().filter(|spec| *spec != create_thompson_spec()) {
        for types in [switching.clone(), TypeSequenceSpec::AgainstLeader] {
            let experiment =
                OnlineExperiment { types, run_indices: 0..4, ..create_experiment(&spec, 20_000) };
            let report = simulate_one(experiment).unwrap();
            let bounds = report.regret_bounds.as_ref().unwrap();
            for (index, bound) in bounds.iter().enumerate() {
                assert!(compute_mean_regret(&report, index) <= *bound, "{spec}, index {index}");
            }
            let is_vacuous = bounds[bounds.len() - 1] >= 1.0;
            assert!(!is_vacuous || spec == create_default_spec(), "the final bound of {spec} is 1");
        }
    }
}

#[test]
fn learners_approach_optimal_value() {
    // The optimal scheme for the other type earns 0.2 × 0.3 / 0.4, for a regret of 0.225.
    for spec in list_all_specs() {
        let report = simulate_one(create_experiment(&spec, 20_000)).unwrap();
        let metrics = report.runs[0].curve.last().unwrap();
        assert!((metrics.best_payoff - 0.375).abs() < 1e-12, "{spec}: {metrics:?}");
        assert!(metrics.regret < 0.04, "{spec}: {metrics:?}");
        assert!(
            (metrics.realized_payoff - metrics.expected_payoff).abs() < 0.02,
            "{spec}: {metrics:?}"
        );
    }
}

#[test]
fn hedge_bound_matches_closed_form() {
    // Beliefs 0, 0.4 and 1 give two extreme schemes: {0, 0.4} and {0, 1}.
    let (game, types) = (create_threshold_game(&[4]), create_independent_types(&[1.0]));
    let report = simulate_one(OnlineExperiment::new(
        game,
        LearnerSpec::Hedge { limit: None },
        types,
        10_000,
    ))
    .unwrap();
    let expected = 1.125 * (2f64.ln() / 1e4).sqrt() + 3.25 / 1e4;
    assert!((report.regret_bounds.unwrap().last().unwrap() - expected).abs() < 1e-12);
}

#[test]
fn bound_is_absent_when_assumptions_fail() {
    let experiment = create_experiment(&json!({"kind": "hedge"}), 10);
    for experiment in [
        OnlineExperiment { delay: Delay::Uniform(1), ..experiment.clone() },
        OnlineExperiment { mistake_rate: 0.1, ..experiment },
        create_experiment(&create_thompson_spec(), 10),
    ] {
        assert_eq!(simulate_one(experiment).unwrap().regret_bounds, None);
    }
}

#[test]
fn run_depends_only_on_seed_and_index() {
    for spec in list_all_specs() {
        let experiment = OnlineExperiment {
            delay: Delay::ByAction(vec![5, 2]),
            mistake_rate: 0.1,
            ..create_experiment(&spec, 500)
        };
        let batch =
            simulate_one(OnlineExperiment { run_indices: 0..3, ..experiment.clone() }).unwrap();
        let single = simulate_one(OnlineExperiment { run_indices: 2..3, ..experiment }).unwrap();
        assert_eq!(batch.runs[2], single.runs[0], "{spec}");
        assert_ne!(batch.runs[1], single.runs[0], "{spec}");
    }
}

#[test]
fn adversary_tracks_indifference_point() {
    // The schemes for thresholds 0.4 and 0.8 earn 0.75 × weight and 0.375, which tie at 1/2.
    let experiment = OnlineExperiment {
        types: TypeSequenceSpec::AgainstLeader,
        ..create_experiment(&create_thompson_spec(), 200)
    };
    let types = replay_types(&experiment, 0, 200, &TaskContext::default()).unwrap();
    assert!(types.chunks(2).all(|pair| pair[0] != pair[1]));
    assert!(types.chunks(2).any(|pair| pair != &types[..2]), "ties must be broken at random");
}

#[test]
fn spanner_duals_are_biorthogonal_to_indicators() {
    let table = create_table(&LearnerSpec::LinearBandit);
    let Estimator { spanner, bias, .. } =
        Estimator::new(&table, 0.0, &TaskContext::default()).unwrap();
    assert_eq!((spanner.probes.len(), bias), (3, 0.0));
    for (row, dual) in spanner.duals.iter().enumerate() {
        for (column, indicator) in spanner.indicators.iter().enumerate() {
            let product: f64 = dual.iter().zip(indicator).map(|(a, b)| a * b).sum();
            assert!((product - f64::from(row == column)).abs() < 1e-12);
        }
    }
}

#[test]
fn block_estimates_are_unbiased() {
    let spec = create_block_spec(json!({"block_length": 4, "threshold": 0}));
    let log = replay_blocks(&create_experiment(&spec, 20_000), 0, 20_000, &TaskContext::default())
        .unwrap();
    assert_eq!(log.true_frequencies.len(), 2 * 5000);
    for probe_index in 0..2 {
        let pairs = log
            .estimated_frequencies
            .iter()
            .zip(&log.true_frequencies)
            .skip(probe_index)
            .step_by(2);
        let mean_error = pairs.map(|(estimate, truth)| estimate - truth).sum::<f64>() / 5000.0;
        // An estimate is at most 1 / 0.375, so the standard error is below 0.02.
        assert!(mean_error.abs() < 0.08, "probe {probe_index}: {mean_error}");
    }
}

#[test]
fn restored_sender_continues_bit_for_bit() {
    for spec in list_all_specs() {
        for event_count in [0, 1, 237] {
            let mut original = create_live_sender(&spec, 1, NO_EXPIRY).unwrap();
            drive_sender(&mut original, &spec, event_count);
            let state = serde_json::from_str(&original.save_state().to_string()).unwrap();
            let blank = create_live_sender(&spec, 2, NO_EXPIRY).unwrap();
            let mut restored = blank.load_state(state, &TaskContext::default()).unwrap();
            assert_eq!(
                drive_sender(&mut restored, &spec, 200),
                drive_sender(&mut original, &spec, 200),
                "{spec}"
            );
            assert_eq!(restored.save_state(), original.save_state(), "{spec}");
        }
    }
}

#[test]
fn corrupt_checkpoint_error_names_field() {
    let spec = create_thompson_spec();
    let mut sender = create_live_sender(&spec, 0, NO_EXPIRY).unwrap();
    drive_sender(&mut sender, &spec, 50);
    for (pointer, value, expected) in [
        ("/learned/weights/1", json!(2.0), "weights[1] is 2.0"),
        ("/learned/errors", json!(1.0), "errors is 1.0"),
        ("/learned/tallies/0/counts", json!([1]), "tallies[0] has counts=[1]"),
        ("/learned/leading_posteriors/0", json!(99), "posterior is 99"),
        ("/scheme", json!(99), "scheme is 99"),
        ("/scheme", Value::Null, "scheme is null"),
        ("/waiting/0/0", json!(50), "number=50"),
        ("/schemes/0/probabilities/0", json!(0.0), "expected the prior"),
    ] {
        let mut state = sender.save_state();
        state["counts"]["unanswered"] = json!(1);
        *state.pointer_mut(pointer).unwrap() = value;
        let blank = create_live_sender(&spec, 0, NO_EXPIRY).unwrap();
        assert_invalid(blank.load_state(state, &TaskContext::default()), expected);
    }
}

#[test]
fn wrong_feedback_kind_leaves_sender_unchanged() {
    let task = TaskContext::default();
    for spec in list_all_specs() {
        let mut sender = create_live_sender(&spec, 0, NO_EXPIRY).unwrap();
        let id = &EventId::from("first");
        let signal_index = sender.send_signal(Some(id.clone()), 0, &task).unwrap().signal_index;
        let expected_state = sender.save_state();
        if list_full_feedback_specs().contains(&spec) {
            assert_invalid(sender.observe_event(id, 0, &task), "feedback is the type");
            assert_invalid(sender.observe_action(signal_index, 0, &task), "feedback is the type");
        } else {
            assert_invalid(sender.observe_type(Some(id), 0, &task), "feedback is the action");
            assert_invalid(sender.observe_frequencies(&[1.0; 3], &task), "feedback is the action");
        }
        assert_eq!(sender.save_state(), expected_state, "{spec}");
    }
}

#[test]
fn events_expire_by_count_and_by_age() {
    let task = TaskContext::default();
    for policy in [
        ExpiryPolicy { max_pending_count: 3, ..NO_EXPIRY },
        ExpiryPolicy { max_age: 3, ..NO_EXPIRY },
    ] {
        let mut sender = create_live_sender(&create_thompson_spec(), 0, policy).unwrap();
        for id in 0..5 {
            sender.send_signal(Some(EventId::Integer(id)), 0, &task).unwrap();
        }
        assert_eq!((sender.pending_count(), sender.event_counts().expired_count), (3, 2));
        assert_invalid(sender.observe_event(&EventId::Integer(1), 0, &task), "has expired");
        sender.observe_event(&EventId::Integer(2), 0, &task).unwrap();
    }
    let policy = ExpiryPolicy { max_age: 0, ..NO_EXPIRY };
    assert_invalid(create_live_sender(&create_thompson_spec(), 0, policy), "max_age is 0");
}

#[test]
fn invalid_learner_parameters_are_rejected() {
    for (spec, expected) in [
        (json!({"kind": "hedge", "limit": 0}), "limit is 0"),
        (json!({"kind": "thompson", "margin": -0.5}), "margin is -1/2"),
        (json!({"kind": "thompson", "margin": 0, "prior": [1]}), "prior has 1 entries"),
        (json!({"kind": "custom_full"}), "custom_learner is None"),
        (create_block_spec(json!({"threshold": 1.5})), "threshold is 1.5"),
        (create_block_spec(json!({"horizon": 0})), "horizon is 0"),
        (create_block_spec(json!({"block_length": 1, "threshold": 0})), "block_length is 1"),
        (
            create_block_spec(json!({"horizon": 9, "learner": {"kind": "hedge", "limit": 0}})),
            "limit is 0",
        ),
        (
            create_block_spec(json!({"horizon": 9, "learner": {"kind": "linear_bandit"}})),
            "full-feedback",
        ),
    ] {
        assert_invalid(simulate_one(create_experiment(&spec, 10)), expected);
        assert_invalid(create_live_sender(&spec, 0, NO_EXPIRY), expected);
    }
    let spec = json!({"kind": "thompson", "margin": 0, "prior": [1, -1]});
    assert_invalid(simulate_one(create_experiment(&spec, 10)), "prior[1] is -1.0");
}

#[test]
fn invalid_experiment_parameters_are_rejected() {
    let valid = create_experiment(&create_thompson_spec(), 10);
    let replace_types = |types| OnlineExperiment { types, ..valid.clone() };
    for (experiment, expected) in [
        (OnlineExperiment { round_count: 0, ..valid.clone() }, "rounds is 0"),
        (OnlineExperiment { mistake_rate: f64::NAN, ..valid.clone() }, "mistakes is NaN"),
        (replace_types(create_independent_types(&[1.0])), "has 1 weights"),
        (replace_types(create_independent_types(&[0.5, 0.25])), "sum of weights is 0.75"),
        (replace_types(create_independent_types(&[-1.0, 2.0])), "weights[0] is -1.0"),
        (replace_types(TypeSequenceSpec::Cycle { pattern: [0, 2].into() }), "types contains 2"),
    ] {
        assert_invalid(simulate_one(experiment), expected);
    }
}

//! The kernel against the scalar backend: compiled as host C++ everywhere, and on a GPU on request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::layout::Shape;
use super::source::generate_source;
use super::{CudaBackend, Kernel, compiler, host};
use crate::cheap_talk::backends::{Backend, PhaseContext, RunInput};
use crate::cheap_talk::{Checkpoint, Experiment, Options, Run, resume, simulate};
use crate::numeric::random::Rng;
use crate::{Error, Result, TaskContext};

/// A supported experiment with `state_count` states and `message_count` messages.
fn generate_experiment(rng: &mut Rng, (state_count, message_count): (u64, u64)) -> Value {
    let mut choose = |candidates: Value| {
        let candidates = candidates.as_array().unwrap();
        candidates[rng.next_below(candidates.len() as u64) as usize].clone()
    };
    let weights: Vec<u64> = (0..state_count).map(|state| (state + 1) % 3).collect();
    let total: u64 = weights.iter().sum();
    let prior: Vec<_> = weights.iter().map(|weight| format!("{weight}/{total}")).collect();
    let state_values: Vec<_> =
        (0..state_count).map(|state| (state * (state + 3)) as f64 / 64.0).collect();
    let game = json!({
        "states": choose(json!([state_count, state_count, state_values])),
        "messages": message_count,
        "bias": choose(json!([0, 0, 0.07, -0.2, 0.6])),
        "lying_cost": choose(json!([0, 0, 0.3])),
        "prior": choose(json!([null, null, prior])),
        "loss_scale": choose(json!([1, 1, 0.3])),
        "best_payoff": choose(json!([0, 0, 7])),
    });
    let exploration = json!({
        "kind": "epsilon_greedy",
        "epsilon": choose(json!([0, 0.15, 0.15, 0.5, 1])),
        "decay": choose(json!([0, 0, 0.0005, 0.01])),
        "decay_from": choose(json!([0, 300, "convergence", "paper"])),
        "ties": choose(json!(["first", "random"])),
    });
    let sender = json!({
        "kind": "q_learner",
        "alpha": choose(json!([0.1, 0.4, 1])),
        "alpha_decay": 0,
        "init": choose(json!([null, "zero", "constant", "random", "revealing"])),
        "exploration": exploration,
    });
    let earlier_phase = json!({"periods": 900, "restarts": ["sender"]});
    json!({
        "game": game, "sender": sender, "receiver": {"kind": "bayesian", "every": 1},
        "runs": choose(json!([1, 3, 7])), "periods": choose(json!([1000, 17_000, 26_000])),
        "seed": choose(json!([0, 1, 1u64 << 62])), "first_run": choose(json!([0, 5])),
        "stop_early": choose(json!([true, true, false])), "snapshots": choose(json!([0, 3, [0, 700]])),
        "convergence_window": 40, "before": choose(json!([[], [], [earlier_phase]])),
    })
}

fn run_backend(backend: &'static str, experiments: &[Experiment]) -> Result<Vec<Run>> {
    simulate(
        experiments,
        Options { backend: Some(backend), ..Options::default() },
        &TaskContext::default(),
    )
}

/// Simulates `experiment_count` generated experiments of each shape in one call.
fn assert_agrees_with_scalar(
    backend: &'static str,
    shapes: &[(u64, u64)],
    experiment_count: usize,
) {
    let mut rng = Rng::new(0, 0, 0);
    let shapes = shapes.iter().cycle().take(shapes.len() * experiment_count);
    let specifications: Vec<_> =
        shapes.map(|&shape| generate_experiment(&mut rng, shape)).collect();
    let experiments: Vec<Experiment> = serde_json::from_value(json!(specifications)).unwrap();
    let [actual, expected] =
        [backend, "scalar"].map(|name| run_backend(name, &experiments).unwrap());
    let owners = experiments.iter().enumerate().flat_map(|(index, it)| vec![index; it.runs]);
    let mut early_stop_count = 0;
    for ((actual, expected), index) in actual.iter().zip(&expected).zip(owners) {
        assert!(actual == expected, "run {} of {}", actual.number, specifications[index]);
        early_stop_count +=
            usize::from(actual.checkpoint.statistics.period_count < experiments[index].periods);
    }
    assert!(early_stop_count > actual.len() / 20, "only {early_stop_count} runs stopped by proof");
}

fn create_baseline(overrides: Value) -> Experiment {
    let mut specification = json!({
        "game": {"states": 5, "bias": 0.1}, "receiver": {"kind": "bayesian", "every": 1},
        "sender": {
            "kind": "q_learner", "alpha": 0.1, "alpha_decay": 0,
            "exploration": {"kind": "epsilon_greedy", "epsilon": 0.15, "decay": 0.001, "decay_from": 0},
        },
        "runs": 70, "periods": 4000, "seed": 0, "first_run": 0, "stop_early": false, "snapshots": 0,
        "convergence_window": 40,
    });
    for (pointer, value) in overrides.as_object().unwrap() {
        *pointer.split('.').fold(&mut specification, |node, key| &mut node[key]) = value.clone();
    }
    serde_json::from_value(specification).unwrap()
}

fn assert_resumes_across_backends(backend: &'static str) {
    let [short, long] = [1500, 4000].map(|periods| create_baseline(json!({"periods": periods})));
    let expected = run_backend("scalar", std::slice::from_ref(&long)).unwrap();
    for [first, second] in [[backend, "epsilon_greedy"], ["epsilon_greedy", backend]] {
        let runs = run_backend(first, std::slice::from_ref(&short)).unwrap();
        let checkpoints = runs.into_iter().map(|run| run.checkpoint).collect();
        let options = Options { backend: Some(second), ..Options::default() };
        assert!(resume(&long, checkpoints, options, &TaskContext::default()).unwrap() == expected);
    }
}

#[test]
fn host_build_agrees_with_scalar() {
    assert_agrees_with_scalar("cuda_host", &[(2, 2), (5, 5), (7, 3), (9, 14), (15, 15)], 24);
}

#[test]
fn host_build_resumes_across_backends() {
    assert_resumes_across_backends("cuda_host");
}

#[test]
fn kernel_with_different_rounding_is_refused() {
    fn compile_corrupted(shape: Shape) -> Result<Arc<dyn Kernel>> {
        let source = generate_source(shape, host::BLOCK_SIZE)
            .replace("= cell.alpha;", "= (float)cell.alpha;");
        Ok(host::compile_source(&source))
    }
    let (experiment, checkpoint) = (create_baseline(json!({})), &Checkpoint::default());
    let context = &PhaseContext::new(experiment.list_phases()[0], &TaskContext::default());
    let backend = CudaBackend::new("corrupted", compile_corrupted);
    let error =
        backend.load_batch(&[RunInput { context, run_number: 0, checkpoint }]).err().unwrap();
    assert!(error.to_string().contains("differs from the CPU's"), "{error}");
}

#[test]
fn unsupported_experiment_is_refused_by_name() {
    for (overrides, expected) in [
        (json!({"sender": {"kind": "ucb", "bonus": 1}}), "a sender other than"),
        (json!({"receiver.every": 2}), "a receiver other than"),
        (json!({"game.loss": "absolute"}), "quadratic loss"),
        (json!({"game.states": 102}), "more than 101 states"),
        (json!({"sender.discount": 0.5}), "discount"),
        (json!({"sender.alpha_decay": 0.5}), "alpha_decay"),
        (json!({"dynamics": "expected"}), "expected dynamics"),
        (json!({"payoff_window": 10}), "payoff_window"),
        (json!({"partition_shares_from": 10}), "partition_shares_from"),
        (json!({"convergence_tolerance": 0.1}), "convergence_tolerance"),
    ] {
        let message = run_backend("cuda", &[create_baseline(overrides)]).unwrap_err().to_string();
        assert!(message.contains("does not support") && message.contains(expected), "{message}");
    }
}

#[test]
#[ignore = "needs NVRTC, which `make test-rust` installs"]
fn nvrtc_output_has_no_fused_operation() {
    for (state_count, message_count) in [(2, 2), (15, 15), (101, 101)] {
        let source = generate_source(Shape { state_count, message_count }, 32);
        let compiled = compiler::compile_source(&source, (9, 0)).unwrap();
        assert!(compiled.ptx.contains("mul.rn.f64") && !compiled.cubin.is_empty());
        // An operation without a rounding mode could still be fused by the assembler.
        for instruction in ["fma.", "mad.rn.f64", "mul.f64", "add.f64", "sub.f64"] {
            assert!(!compiled.ptx.contains(instruction), "{instruction} at {state_count} states");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn on_gpu_kernel_agrees_with_scalar() {
    let shapes = [(2, 2), (5, 5), (7, 3), (9, 14), (15, 15), (41, 41), (101, 101), (3, 101)];
    assert_agrees_with_scalar("cuda", &shapes, 200);
}

#[test]
#[ignore = "needs a GPU"]
fn on_gpu_runs_resume_across_backends() {
    assert_resumes_across_backends("cuda");
}

#[test]
#[ignore = "needs a GPU"]
fn on_gpu_cancellation_takes_under_one_second() {
    let overrides = json!({"game.states": 41, "runs": 50_000, "periods": 1u64 << 40});
    let (experiments, task) = ([create_baseline(overrides)], TaskContext::default());
    let options = Options { backend: Some("cuda"), keeps_agents: false, ..Options::default() };
    std::thread::scope(|scope| {
        let simulation = scope.spawn(|| simulate(&experiments, options, &task));
        while task.progress().0 < 1 << 33 && !simulation.is_finished() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let start = Instant::now();
        task.cancel();
        assert!(matches!(simulation.join().unwrap(), Err(Error::Interrupted)));
        assert!(start.elapsed() < Duration::from_secs(1));
    });
}

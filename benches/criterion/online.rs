//! The throughput, in rounds, of each online learner.

use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use pyalgotalk_core::TaskContext;
use pyalgotalk_core::persuasion::Game;
use pyalgotalk_core::persuasion::online::simulation::{
    OnlineExperiment, TypeDistribution, TypeSequenceSpec, simulate,
};

const ROUND_COUNT: u64 = 50_000;
const TYPE_COUNT: usize = 4;
/// Each benchmark's name and its learner specification as JSON.
const LEARNERS: [(&str, &str); 7] = [
    ("hedge", r#"{"kind": "hedge"}"#),
    ("leader", r#"{"kind": "perturbed_leader", "lazy": false}"#),
    ("lazy leader", r#"{"kind": "perturbed_leader", "lazy": true}"#),
    ("thompson", r#"{"kind": "thompson", "margin": 0}"#),
    ("default", r#"{"kind": "guarded_thompson"}"#),
    ("bandit", r#"{"kind": "linear_bandit"}"#),
    (
        "blocks",
        r#"{"kind": "block_exploration", "parameters": "practical",
            "learner": {"kind": "perturbed_leader", "lazy": false}}"#,
    ),
];

fn benchmark_rounds(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("online rounds");
    group.throughput(Throughput::Elements(ROUND_COUNT)).sample_size(10);
    let uniform = TypeDistribution::Categorical(vec![1.0 / TYPE_COUNT as f64; TYPE_COUNT]);
    let types = TypeSequenceSpec::Phases { phases: vec![uniform], phase_length: ROUND_COUNT };
    for state_count in [3, 6] {
        let game = Arc::new(Game::random(TYPE_COUNT, state_count, state_count, 1000, 1).unwrap());
        // The larger game has too many extreme schemes for Hedge.
        for (name, json) in LEARNERS.into_iter().skip(usize::from(state_count > 3)) {
            let learner = serde_json::from_str(json).unwrap();
            let experiments =
                [OnlineExperiment::new(game.clone(), learner, types.clone(), ROUND_COUNT)];
            group.bench_function(format!("{name}, {state_count} states"), |bencher| {
                bencher.iter(|| simulate(&experiments, false, &TaskContext::default()).unwrap());
            });
        }
    }
}

criterion_group!(benches, benchmark_rounds);
criterion_main!(benches);

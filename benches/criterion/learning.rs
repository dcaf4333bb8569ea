//! The cheap-talk loop, in periods a second.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use pyalgotalk_core::TaskContext;
use pyalgotalk_core::cheap_talk::agents::OnActions;
use pyalgotalk_core::cheap_talk::agents::q_learning::{Exploration, QLearner};
use pyalgotalk_core::cheap_talk::agents::tabular::InitialValues;
use pyalgotalk_core::cheap_talk::{Experiment, Game, Options, Receiver, Sender, simulate};
use pyalgotalk_core::numeric::exact::ratio;

fn create_baseline(states: usize, percent_bias: u32, runs: usize) -> Experiment {
    let game = Game::uniform_quadratic(states, ratio(percent_bias, 100)).unwrap();
    Experiment { stop_early: false, ..Experiment::baseline(game, runs, 6_400_000 / runs as u64, 0) }
}

fn benchmark_learning(criterion: &mut Criterion) {
    let softmax = QLearner {
        alpha: 0.1,
        alpha_decay: 0.0,
        discount: 0.0,
        exploration: Exploration::Softmax { temperature: Some(0.1), decay: 5e-6 },
        init: Some(InitialValues::Optimistic),
    };
    let two_learners = Experiment {
        sender: Sender::QLearner(softmax.clone()),
        receiver: Receiver::QReceiver(OnActions { actions: Some(11), learner: softmax }),
        ..create_baseline(6, 10, 64)
    };
    let mut group = criterion.benchmark_group("learning");
    group.sample_size(10).throughput(Throughput::Elements(6_400_000));
    for (name, experiment) in [
        ("no bias", create_baseline(15, 0, 64)),
        ("bias 0.1", create_baseline(15, 10, 64)),
        ("bias 0.1, one run", create_baseline(15, 10, 1)),
        ("101 states", create_baseline(101, 10, 64)),
        ("two softmax learners", two_learners),
    ] {
        let experiments = [experiment];
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                simulate(&experiments, Options::default(), &TaskContext::default()).unwrap()
            });
        });
    }
    group.finish();
}

criterion_group!(benches, benchmark_learning);
criterion_main!(benches);

//! The check of one policy, and the search for the best equilibrium.

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use pyalgotalk_core::TaskContext;
use pyalgotalk_core::cheap_talk::Game;
use pyalgotalk_core::cheap_talk::equilibrium::{
    Checker, EquilibriumSearch, MessageNoise, Objective,
};
use pyalgotalk_core::numeric::exact::{parse, ratio};

fn bench_equilibria(criterion: &mut Criterion) {
    for (state_count, level) in
        [(15, "0.15"), (15, "5.6e-45"), (101, "0.15"), (1001, "0.15"), (1001, "0")]
    {
        let game = Game::uniform_quadratic(state_count, ratio(0, 1)).unwrap();
        let noise = MessageNoise::new(parse(level).unwrap(), None).unwrap();
        let search = EquilibriumSearch { game: &game, noise: &noise, limit: u64::MAX };
        let best =
            || search.find_best(Objective::Information, state_count < 200, &TaskContext::default());
        let policy = best().unwrap().unwrap().pooling.policy;
        let checker = Checker::new(&game, noise.level());
        let mut group = criterion.benchmark_group(format!("{state_count} states"));
        let id = |name| BenchmarkId::new(name, level);
        group.bench_function(id("best"), |bencher| bencher.iter(best));
        group.bench_function(id("checker"), |bencher| {
            bencher.iter(|| Checker::new(&game, noise.level()))
        });
        group.bench_function(id("check"), |bencher| {
            bencher.iter(|| checker.is_equilibrium(&policy))
        });
    }
}

criterion_group!(benches, bench_equilibria);
criterion_main!(benches);

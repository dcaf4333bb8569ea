//! Benchmarks of vertex enumeration, extreme scheme enumeration and `solve` on random games.

use criterion::{Criterion, criterion_group, criterion_main};
use pyalgotalk_core::TaskContext;
use pyalgotalk_core::numeric::exact::ratio;
use pyalgotalk_core::persuasion::{
    Game, Goal, Problem, enumerate_posteriors, enumerate_schemes, solve,
};

/// Generates a generic and a degenerate game, with a label, for each `(types, actions, states)`.
fn generate_games(shapes: &[(usize, usize, usize)]) -> impl Iterator<Item = (String, Game)> {
    shapes.iter().flat_map(|&(type_count, action_count, state_count)| {
        [("generic", 1_000_000), ("degenerate", 4)].map(|(family, bound)| {
            let game = Game::random(type_count, action_count, state_count, bound, 0);
            let label = format!("{family}/{type_count}x{action_count}x{state_count}");
            (label, game.expect("the shape is valid"))
        })
    })
}

fn bench_persuasion(criterion: &mut Criterion) {
    let task = TaskContext::default();
    for (label, game) in generate_games(&[(10, 10, 4), (4, 5, 10)]) {
        criterion.bench_function(&format!("posteriors/{label}"), |bencher| {
            bencher.iter(|| enumerate_posteriors(&game, None, &task).expect("within the limit"));
        });
    }
    for (label, game) in generate_games(&[(6, 4, 3)]) {
        let candidates = enumerate_posteriors(&game, None, &task).expect("within the limit");
        criterion.bench_function(&format!("schemes/{label}"), |bencher| {
            bencher.iter(|| {
                enumerate_schemes(&game, &candidates, None, &task).expect("within the limit")
            });
        });
    }
    for (label, game) in generate_games(&[(1, 20, 200), (30, 3, 3), (4, 6, 6)]) {
        let problem =
            Problem::new(Goal::Weighted(vec![ratio(1, game.type_count()); game.type_count()]));
        criterion.bench_function(&format!("solve/{label}"), |bencher| {
            bencher.iter(|| solve(&game, &problem, &task).expect("within the limit"));
        });
    }
}

criterion_group!(group, bench_persuasion);
criterion_main!(group);

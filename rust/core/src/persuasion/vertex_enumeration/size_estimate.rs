//! A sequential test that rejects games with far more posteriors than the limit.
//!
//! The posteriors of the game restricted to a subset of states are the full game's posteriors on
//! that face of the simplex. A uniformly random face contains a posterior with a probability that
//! depends only on the size of its support. Weighting each posterior by the inverse of that
//! probability gives a Horvitz–Thompson estimate, whose mean is at most the true count.
//!
//! If the count is within the limit, the running product of `estimate / limit` is a
//! supermartingale. By Ville's inequality it reaches `REJECTION_THRESHOLD` with probability at
//! most `1 / REJECTION_THRESHOLD`.

use super::polyhedron::Polyhedron;
use super::reverse_search::ReverseSearch;
use crate::numeric::random::Rng;
use crate::persuasion::Game;
use crate::{Result, TaskContext};

const REJECTION_THRESHOLD: f64 = 1e4;
/// The test starts once a screening sample's estimate exceeds this multiple of the limit.
const SCREENING_RATIO: f64 = 2.0;
/// Screening stops after this many samples have exhausted their budget of bases.
const MAX_TRUNCATED_SAMPLES: usize = 2;
const MAX_TEST_SAMPLES: usize = 20;
/// Adding a state to a face multiplies its number of bases by at most about this factor.
const BASIS_GROWTH_PER_STATE: usize = 32;

struct FaceSample {
    /// The estimated number of posteriors of the full game.
    vertex_count: f64,
    /// The number of bases visited on the face.
    basis_count: usize,
}

/// Whether samples of at most `max_bases` bases each show that `game` has over `limit` posteriors.
pub(super) fn is_over_limit(
    game: &Game,
    limit: usize,
    max_bases: usize,
    task: &TaskContext,
) -> Result<bool> {
    let (mut rng, mut states) = (Rng::new(0, 0, 0), Vec::from_iter(0..game.state_count()));
    let mut sample_face = |face_size: usize| {
        // A partial Fisher–Yates shuffle selects the states.
        for index in 0..face_size {
            let selected = index + rng.next_below((states.len() - index) as u64) as usize;
            states.swap(index, selected);
        }
        estimate_vertex_count(game, &states[..face_size], max_bases, task)
    };
    let (max_face_size, mut face_size, mut truncated_count) = (game.state_count() - 1, 2, 0);
    loop {
        if face_size > max_face_size || truncated_count == MAX_TRUNCATED_SAMPLES {
            return Ok(false);
        }
        let sample = sample_face(face_size)?;
        if sample.vertex_count / limit as f64 > SCREENING_RATIO {
            break;
        }
        face_size += 1;
        truncated_count += usize::from(sample.basis_count == max_bases);
    }
    let mut test_statistic = 1.0;
    for _ in 0..MAX_TEST_SAMPLES {
        let sample = sample_face(face_size)?;
        test_statistic *= sample.vertex_count / limit as f64;
        if test_statistic >= REJECTION_THRESHOLD {
            return Ok(true);
        }
        // A larger face is more informative, provided that the budget covers most of its bases.
        let can_grow = BASIS_GROWTH_PER_STATE * sample.basis_count < max_bases;
        face_size = max_face_size.min(face_size + usize::from(can_grow));
    }
    Ok(false)
}

/// Estimates the number of posteriors of `game` from those on the face spanned by `face_states`.
fn estimate_vertex_count(
    game: &Game,
    face_states: &[usize],
    max_bases: usize,
    task: &TaskContext,
) -> Result<FaceSample> {
    let face_game = game.restrict_to_states(face_states)?;
    let polyhedron = Polyhedron::new(&face_game);
    let roots = vec![polyhedron.find_root_basis()];
    let output = ReverseSearch::default().run_job(roots, max_bases, &polyhedron, task)?;
    let inverse_inclusion_probability = |belief: &[f64]| {
        let support_size = belief.iter().filter(|&&probability| probability > 0.0).count();
        (0..support_size)
            .map(|index| (game.state_count() - index) as f64 / (face_states.len() - index) as f64)
            .product::<f64>()
    };
    let beliefs = output.posteriors.beliefs.chunks(face_states.len());
    Ok(FaceSample {
        vertex_count: beliefs.map(inverse_inclusion_probability).sum(),
        basis_count: output.basis_count,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::persuasion::enumerate_posteriors;

    #[test]
    fn rejects_games_far_above_the_limit_and_none_within_it() {
        let task = &TaskContext::default();
        for (seed, bound) in (0..12).zip([3, 1000].into_iter().cycle()) {
            let game = Game::random(3, 4, 11, bound, seed).unwrap();
            let vertex_count = enumerate_posteriors(&game, None, task).unwrap().len();
            assert!(!is_over_limit(&game, vertex_count, 1000, task).unwrap());
            assert!(is_over_limit(&game, vertex_count / 20, 1000, task).unwrap());
        }
    }
}

//! Inverse-transform sampling from unnormalized weights, for one run or a vector of runs.

use crate::numeric::math::Real;
use crate::numeric::row::specialize_length;

/// The probability of a choice whose intended probability is `probability`, when the choice among
/// `choice_count` is uniform with probability `noise`.
#[inline(always)]
pub(crate) fn mix_with_uniform<T: Real>(probability: T, noise: T, choice_count: usize) -> T {
    probability * (-noise + 1.0) + noise * (1.0 / choice_count as f64)
}

#[inline(always)]
fn sum_weights<T: Real>(get_weight: &impl Fn(usize) -> T, choice_count: usize) -> T {
    let mut total = get_weight(0);
    for choice in 1..choice_count {
        total = total + get_weight(choice);
    }
    total
}

/// The first choice at which the cumulative weight reaches `uniform` times the total weight.
#[inline(always)]
pub(crate) fn sample_choice<T: Real>(
    get_weight: impl Fn(usize) -> T,
    choice_count: usize,
    uniform: T,
) -> T {
    let target = sum_weights(&get_weight, choice_count) * uniform;
    let (zero, one) = (uniform.broadcast(0.0), uniform.broadcast(1.0));
    let (mut cumulative, mut choice) = (get_weight(0), zero);
    for index in 1..choice_count {
        choice = choice + cumulative.select_if_less(target, one, zero);
        cumulative = cumulative + get_weight(index);
    }
    choice
}

/// [`sample_choice`] for one row of `weights`. The loops over a short row are unrolled.
#[inline(always)]
pub(crate) fn sample_index(weights: &[f64], uniform: f64) -> usize {
    #[inline(always)]
    fn count_below_target(weights: &[f64], uniform: f64) -> usize {
        let target = sum_weights(&|index| weights[index], weights.len()) * uniform;
        let (mut cumulative, mut choice) = (weights[0], 0);
        for weight in &weights[1..] {
            choice += usize::from(cumulative < target);
            cumulative += weight;
        }
        choice
    }
    specialize_length!(length = weights.len() => count_below_target(&weights[..length], uniform))
}

/// [`sample_with_noise`] for one row of `weights`. Counting is cheaper than selecting.
#[inline(always)]
pub(crate) fn sample_index_with_noise(weights: &[f64], uniform: f64, noise: f64) -> (usize, f64) {
    let scale = 1.0 / sum_weights(&|index| weights[index], weights.len());
    let get_probability = |weight: f64| mix_with_uniform(weight * scale, noise, weights.len());
    let (mut cumulative, mut choice) = (0.0, 0);
    for &weight in &weights[..weights.len() - 1] {
        cumulative += get_probability(weight);
        choice += usize::from(cumulative < uniform);
    }
    (choice, get_probability(weights[choice]))
}

/// The first choice at which the cumulative probability, with `noise`, reaches `uniform`, and the
/// probability of that choice.
#[inline(always)]
pub(crate) fn sample_with_noise<T: Real>(
    get_weight: impl Fn(usize) -> T,
    choice_count: usize,
    uniform: T,
    noise: T,
) -> (T, T) {
    let scale = uniform.broadcast(1.0) / sum_weights(&get_weight, choice_count);
    let [mut cumulative, mut choice, mut chosen_probability] = [uniform.broadcast(0.0); 3];
    for index in 0..choice_count {
        let probability = mix_with_uniform(get_weight(index) * scale, noise, choice_count);
        choice = cumulative.select_if_less(uniform, uniform.broadcast(index as i32 as f64), choice);
        chosen_probability = cumulative.select_if_less(uniform, probability, chosen_probability);
        cumulative = cumulative + probability;
    }
    (choice, chosen_probability)
}

//! A locally optimal scheme, by Adam (Kingma and Ba, 2015) on softmax signal probabilities.

use super::payoff::{LogitPayoff, compute_softmax_weights};
use crate::{Result, TaskContext};

/// The approximate number of multiplications for one run. It determines the iteration count.
const OPERATION_BUDGET: usize = 200_000_000;
const MIN_ITERATIONS: usize = 100;
const MAX_ITERATIONS: usize = 2000;
/// Adam's decay rates for the first and the second moment of the gradient.
const BETA_1: f64 = 0.9;
const BETA_2: f64 = 0.99;

/// Optimizes the signal probabilities in `table`, by state and signal. Returns the best iterate.
///
/// If `is_annealed`, the precision starts low and rises to its true value over the first two thirds
/// of the iterations, which lets the scheme move away from a tie.
pub(super) fn optimize_scheme(
    payoff: &LogitPayoff,
    prior: &[f64],
    mut table: Vec<Vec<f64>>,
    is_annealed: bool,
    task: &TaskContext,
) -> Result<Vec<Vec<f64>>> {
    let signal_count = table[0].len();
    let iteration_cost = signal_count * (payoff.logits.len() + 10 * prior.len());
    let iteration_count = (OPERATION_BUDGET / iteration_cost).clamp(MIN_ITERATIONS, MAX_ITERATIONS);
    let (smoothing, initial_rate) = if is_annealed { (0.01, 0.3) } else { (1e-4, 0.03) };
    let final_rate = (0.1 / payoff.max_abs_logit).clamp(1e-7, 1e-3);
    let initial_factor = if is_annealed { (20.0 / payoff.max_abs_logit).min(1.0) } else { 1.0 };
    let to_parameter = |probability: &f64| libm::log(probability + smoothing / signal_count as f64);
    let mut parameters: Vec<Vec<f64>> =
        table.iter().map(|row| row.iter().map(to_parameter).collect()).collect();
    let mut moments = vec![vec![(0.0, 0.0); signal_count]; prior.len()];
    let (mut best_value, mut best_table) = (f64::MIN, table.clone());
    for iteration in 0..iteration_count {
        task.check_cancelled()?;
        let progress = iteration as f64 / iteration_count as f64;
        let precision_factor = libm::pow(initial_factor, (1.0 - 1.5 * progress).max(0.0));
        for (row, parameters) in table.iter_mut().zip(&parameters) {
            let weights = compute_softmax_weights(parameters);
            row.iter_mut().zip(weights).for_each(|(entry, weight)| *entry = weight);
            let normalizer = 1.0 / row.iter().sum::<f64>();
            row.iter_mut().for_each(|entry| *entry *= normalizer);
        }
        let mut value = 0.0;
        let gradients = (0..signal_count).map(|signal| {
            let mass = || table.iter().zip(prior).map(|(row, prior)| row[signal] * prior + 1e-300);
            let probability: f64 = mass().sum();
            let belief = mass().map(|entry| entry / probability).collect();
            let point = payoff.evaluate_belief(belief, precision_factor);
            value += probability * point.payoffs.iter().sum::<f64>();
            payoff.compute_gradient(&point, precision_factor)
        });
        let gradients: Vec<_> = gradients.collect();
        if precision_factor == 1.0 && value > best_value {
            (best_value, best_table) = (value, table.clone());
        }
        let learning_rate =
            initial_rate * libm::pow(final_rate / initial_rate, progress * progress);
        for (state, row) in table.iter().enumerate() {
            let mean: f64 =
                row.iter().zip(&gradients).map(|(entry, gradient)| entry * gradient[state]).sum();
            for (signal, (first, second)) in moments[state].iter_mut().enumerate() {
                let derivative = row[signal] * (gradients[signal][state] - mean);
                *first = BETA_1 * *first + (1.0 - BETA_1) * derivative;
                *second = BETA_2 * *second + (1.0 - BETA_2) * derivative * derivative;
                parameters[state][signal] += learning_rate * *first / (second.sqrt() + 1e-15);
            }
        }
    }
    Ok(best_table)
}

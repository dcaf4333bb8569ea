//! Persuasion where only the posterior mean matters, by a primal-dual interior-point method.
//!
//! On a grid of means, the dual program (Dworczak and Martini, 2019) asks for the convex *price
//! function* p ≥ value with the least prior expectation. Each grid point has two inequalities:
//!
//! | Nonnegative quantity | Its multiplier |
//! |---|---|
//! | The slack p − value | The probability of that posterior mean |
//! | The increase in the slope of p | The prior's integrated distribution minus that of the means |
//!
//! A Newton step is a smoothing-spline problem. A Riccati recursion solves it in linear time and
//! without subtracting weights, where a banded Cholesky factorization would lose all its digits.

use std::iter::zip;

use crate::{Result, TaskContext, ensure};

const MAX_ITERATIONS: usize = 200;
/// The duality gap at which the method stops, for values in [0, 1].
const GAP_TOLERANCE: f64 = 1e-13;
/// A step goes this fraction of the way to the boundary.
const STEP_FRACTION: f64 = 0.99;

/// An optimal price function and distribution of means, by grid point.
#[derive(Clone, Debug)]
pub struct MeanDistribution {
    /// The price function. It is convex, and linear between grid points.
    pub prices: Vec<f64>,
    /// The probability of each posterior mean.
    pub probabilities: Vec<f64>,
    /// Whether no signal pools states on both sides of the point.
    pub is_cut: Vec<bool>,
}

/// A point of the method, or a step. Each array has the slacks, and then the slope's increases.
/// The increase at the first point is unused, and that at the last has no effect on the prices.
struct Iterate {
    /// The price and its slope at the first grid point.
    origin: [f64; 2],
    margins: Vec<f64>,
    multipliers: Vec<f64>,
}

/// The quadratic cost of a point and all later ones, ½·weight·level² + ½·spread·slope².
///
/// The slope is the one that leaves the point, and the *level* is price + offset·slope: the price
/// extrapolated to the centroid of the weights. A step is propagated in levels, because a level near
/// a heavy weight is tiny, and would have no correct digit if it were a sum of prices.
#[derive(Clone, Copy, Default)]
struct CostToGo {
    weight: f64,
    offset: f64,
    spread: f64,
}

/// One point's part of the Riccati recursion.
#[derive(Clone, Copy, Default)]
struct Stage {
    cost: CostToGo,
    /// The distance from the centroid to that of the later points.
    shift: f64,
    /// The weight of the slope's increase.
    stiffness: f64,
    /// The shares of `stiffness` and of the spread in their sum.
    shares: [f64; 2],
    /// The reciprocal of the total cost's second derivative in the slope's increase.
    compliance: f64,
}

/// The Newton system at one iterate.
struct NewtonSystem<'a> {
    gaps: &'a [f64],
    prior: &'a [f64],
    iterate: &'a Iterate,
    stages: Vec<Stage>,
}

/// Solves the problem on the increasing grid `means`, where `prior` has the probability of the state
/// at each point. `means` and `values` should lie in [0, 1], since the tolerance is absolute.
pub fn solve_posterior_mean(
    means: &[f64],
    prior: &[f64],
    values: &[f64],
    task: &TaskContext,
) -> Result<MeanDistribution> {
    let count = means.len();
    ensure!(
        count > 1 && prior.len() == count && values.len() == count,
        "means, prior and values have {count}, {} and {} entries; expected equal lengths above 1",
        prior.len(),
        values.len()
    );
    let gaps: Vec<_> =
        zip(&means[1..], means).map(|(next, mean)| next - mean).chain([0.0]).collect();
    let share = 1.0 / count as f64;
    let mut iterate = Iterate {
        origin: [2.0, -0.5],
        margins: vec![share; 2 * count],
        multipliers: [vec![share; count], vec![1.0; count]].concat(),
    };
    for (index, price) in iterate.compute_prices(&gaps).into_iter().enumerate() {
        iterate.margins[index] = price - values[index];
    }
    let mut is_cut = Vec::new();
    for iteration in 0..MAX_ITERATIONS {
        task.check_cancelled()?;
        let system = NewtonSystem::new(&gaps, prior, &iterate);
        let predictor = system.solve(&vec![0.0; 2 * count]);
        let gap = iterate.compute_gap(&predictor, [0.0; 2]);
        if gap < GAP_TOLERANCE || iteration + 1 == MAX_ITERATIONS {
            // Tapia's indicator: a multiplier that vanishes at the optimum has a step near −1 times
            // its value, and any other has a step near zero.
            let pairs = zip(&predictor.multipliers[count..], &iterate.multipliers[count..]);
            is_cut = pairs.map(|(step, multiplier)| *step < -0.5 * multiplier).collect();
            break;
        }
        // Mehrotra's corrector.
        let predicted_gap = iterate.compute_gap(&predictor, iterate.compute_lengths(&predictor));
        let target = (predicted_gap / gap).powi(3) * gap * share / 2.0;
        let products = zip(&predictor.margins, &predictor.multipliers);
        let step = system.solve(&Vec::from_iter(products.map(|(a, b)| target - a * b)));
        let [primal, dual] = iterate.compute_lengths(&step).map(|length| length * STEP_FRACTION);
        zip(&mut iterate.origin, step.origin).for_each(|(value, step)| *value += primal * step);
        zip(&mut iterate.margins, step.margins).for_each(|(value, step)| *value += primal * step);
        zip(&mut iterate.multipliers, step.multipliers).for_each(|(value, x)| *value += dual * x);
    }
    (is_cut[0], is_cut[count - 1]) = (true, true);
    task.report_progress(1)?;
    let prices = iterate.compute_prices(&gaps);
    Ok(MeanDistribution { prices, probabilities: iterate.multipliers[..count].to_vec(), is_cut })
}

impl Iterate {
    fn compute_prices(&self, gaps: &[f64]) -> Vec<f64> {
        let [mut price, mut slope] = self.origin;
        let points = zip(gaps, &self.margins[gaps.len()..]).enumerate();
        let prices = points.map(|(index, (gap, increase))| {
            slope += if index > 0 { *increase } else { 0.0 };
            let next = price + gap * slope;
            std::mem::replace(&mut price, next)
        });
        prices.collect()
    }

    /// The longest steps, up to 1, that keep the margins and the multipliers nonnegative.
    fn compute_lengths(&self, step: &Self) -> [f64; 2] {
        [(&self.margins, &step.margins), (&self.multipliers, &step.multipliers)].map(|(x, step)| {
            zip(x, step).fold(
                1.0,
                |length, (x, step)| if x + length * step < 0.0 { -x / step } else { length },
            )
        })
    }

    /// The sum of the complementarity products after steps of these lengths.
    fn compute_gap(&self, step: &Self, [primal, dual]: [f64; 2]) -> f64 {
        let margins = zip(&self.margins, &step.margins).map(|(x, step)| x + primal * step);
        let multipliers =
            zip(&self.multipliers, &step.multipliers).map(|(x, step)| x + dual * step);
        zip(margins, multipliers).map(|(margin, multiplier)| margin * multiplier).sum()
    }
}

impl<'a> NewtonSystem<'a> {
    fn new(gaps: &'a [f64], prior: &'a [f64], iterate: &'a Iterate) -> Self {
        let count = gaps.len();
        let get_weight = |index: usize| iterate.multipliers[index] / iterate.margins[index];
        let (mut stages, mut later) = (vec![Stage::default(); count], CostToGo::default());
        for index in (0..count).rev() {
            // Step back to this point, and add the weight of its slack.
            let (distance, slack_weight) = (later.offset + gaps[index], get_weight(index));
            let weight = later.weight + slack_weight;
            let [offset, shift] = [later.weight, slack_weight].map(|x| x * (distance / weight));
            let spread = later.spread + later.weight * distance * shift;
            // Minimize over the increase of the slope.
            let stiffness = get_weight(count + index);
            let resistance = spread + stiffness;
            let shares = [stiffness / resistance, spread / resistance];
            let compliance = 1.0 / (weight * offset * offset + resistance);
            let cost = CostToGo { weight, offset, spread };
            stages[index] = Stage { cost, shift, stiffness, shares, compliance };
            later = CostToGo {
                weight: weight * resistance * compliance,
                offset: offset * shares[0],
                spread: spread * shares[0],
            };
        }
        Self { gaps, prior, iterate, stages }
    }

    /// The step toward the complementarity products `targets`.
    fn solve(&self, targets: &[f64]) -> Iterate {
        let (count, Iterate { margins, multipliers, .. }) = (self.gaps.len(), self.iterate);
        let forces: Vec<_> =
            zip(targets, margins).map(|(target, margin)| target / margin).collect();
        // The gradient of the cost to go with respect to the price and the slope.
        let (mut gradient, mut slope_gradients) = ([0.0; 2], vec![0.0; count]);
        for index in (0..count).rev() {
            gradient[1] += self.gaps[index] * gradient[0];
            gradient[0] += self.prior[index] - forces[index];
            if index > 0 {
                let Stage { cost, compliance, .. } = self.stages[index];
                let (net, moment) =
                    (gradient[1] - forces[count + index], cost.weight * cost.offset);
                slope_gradients[index] = net;
                gradient[0] -= moment * compliance * net;
                gradient[1] -= (moment * cost.offset + cost.spread) * compliance * net;
            }
        }
        let CostToGo { weight, offset, spread } = self.stages[0].cost;
        let mut slope = (offset * gradient[0] - gradient[1]) / spread;
        let mut level = -gradient[0] / weight;
        let (origin, mut steps) = ([level - offset * slope, slope], vec![0.0; 2 * count]);
        for (index, stage) in self.stages.iter().enumerate() {
            let &Stage { cost, shift, stiffness, shares, compliance } = stage;
            let CostToGo { weight, offset, spread } = cost;
            if index > 0 {
                let (net, moment) = (slope_gradients[index], weight * offset);
                let price = level - offset * shares[0] * slope;
                let straight_level = level + offset * shares[1] * slope;
                steps[count + index] =
                    -(moment * straight_level + spread * slope + net) * compliance;
                level = ((spread + stiffness) * level - offset * net) * compliance;
                slope = (stiffness * slope - moment * price - net) * compliance;
            }
            steps[index] = level - offset * slope;
            level += shift * slope;
        }
        let terms = zip(zip(forces, &steps), zip(margins, multipliers));
        let multipliers = terms.map(|((force, step), (margin, multiplier))| {
            force - multiplier - multiplier * step / margin
        });
        Iterate { origin, multipliers: multipliers.collect(), margins: steps }
    }
}

//! The Bayesian receiver's best response to one message.

use std::cell::LazyCell;

use dashu_base::Abs;
use smallvec::SmallVec;

use super::Game;
use super::channel::{Channel, PosteriorWeights};
use super::game::{Loss, Points, minimize_power_loss};
use crate::numeric::exact::{self, IBig, Rational, UBig, clear_denominators, ratio, to_float};
use crate::numeric::math::{Real, cubic_root, dot};
use crate::numeric::row::CHUNK_SIZE;
use crate::payoffs::{Payoffs, find_best_action};

/// Floats that differ by less than this fraction of their scale are compared again exactly.
const RELATIVE_TOLERANCE: f64 = 1e-10;

/// States, each with the probability that it intends to send one message.
pub(crate) trait Likelihoods: Iterator<Item = (usize, f64)> + Clone {}
impl<T: Iterator<Item = (usize, f64)> + Clone> Likelihoods for T {}

/// What a receiver needs to know of a game to best-respond.
pub(crate) struct Responder {
    /// The prior mean of the state.
    pub mean: f64,
    /// The highest state minus the lowest.
    pub span: f64,
    /// Each state's probability, and that times its distance from the mean. Both are scaled to
    /// integers, so sums never drift and a pool centred on the mean induces exactly the mean.
    pub terms: Vec<[f64; 2]>,
    /// The same, term by term, in chunks that are padded with zeros.
    pub padded_terms: Vec<[[f64; CHUNK_SIZE]; 2]>,
    pub mean_formula: MeanFormula<f64>,
    prior: Vec<f64>,
    integer_prior: Vec<IBig>,
    points: Vec<f64>,
    is_unit_grid: bool,
    method: ResponseMethod,
}

enum ResponseMethod {
    Distance(Loss),
    /// The receiver's payoffs and the sender's, for all messages or for each.
    Tables(Vec<[Payoffs; 2]>),
}

/// Fractions with a common denominator as floats that are integers, which add without rounding, and that
/// denominator. One above 2⁵⁰ is rounded to that, and the fractions' sum is kept.
fn convert_to_integer_floats(mut integers: Vec<IBig>, mut scale: UBig) -> (Vec<f64>, f64) {
    let max_scale = UBig::ONE << 50;
    if scale > max_scale {
        let rescale = |term: &IBig| ratio(term * &max_scale, scale.clone()).round();
        let total = rescale(&integers.iter().sum());
        integers = integers.iter().map(rescale).collect();
        let excess = integers.iter().sum::<IBig>() - total;
        *integers.iter_mut().max_by_key(|term| (&**term).abs()).expect("there are states") -=
            excess;
        scale = max_scale;
    }
    (integers.iter().map(|term| term.to_f64().value()).collect(), scale.to_f64().value())
}

impl Responder {
    pub fn new(game: &Game) -> Self {
        let prior = game.prior();
        let (weights, total) = clear_denominators(prior);
        // The states lie at these integers, in steps of which the span has `steps`.
        let values = game.state_values();
        let (positions, steps) = values.to_integer_offsets();
        let moment: IBig =
            weights.iter().zip(&positions).map(|(weight, position)| weight * position).sum();
        let denominator = &total * steps;
        let deviation = |(weight, position): (&IBig, &IBig)| weight * (&total * position - &moment);
        let deviations = weights.iter().zip(&positions).map(deviation).collect();
        let (deviations, deviation_scale) =
            convert_to_integer_floats(deviations, &total * &denominator);
        let (masses, mass_scale) = convert_to_integer_floats(weights.clone(), total);
        let padded =
            |terms: &[f64]| std::array::from_fn(|index| terms.get(index).copied().unwrap_or(0.0));
        let chunks = masses.chunks(CHUNK_SIZE).zip(deviations.chunks(CHUNK_SIZE));
        let mean = to_float(&(values.get(0) + values.span() * ratio(moment, denominator)));
        let span = to_float(&values.span());
        Self {
            padded_terms: chunks
                .map(|(masses, deviations)| [padded(masses), padded(deviations)])
                .collect(),
            mean,
            span,
            points: values.to_floats(),
            is_unit_grid: matches!(values, Points::UnitInterval(_)),
            terms: masses.into_iter().zip(deviations).map(Into::into).collect(),
            mean_formula: MeanFormula {
                prior_mean: mean,
                span,
                deviation_scale,
                scale_ratio: deviation_scale / mass_scale,
                noise_denominator: 1.0,
                rounder: 0.0,
                message_count: game.message_count() as f64,
            },
            prior: prior.iter().map(to_float).collect(),
            integer_prior: weights,
            method: match game.tables() {
                Some(tables) => ResponseMethod::Tables(tables.reduce_layers()),
                None => {
                    ResponseMethod::Distance(game.distance().expect("there are no tables").loss())
                }
            },
        }
    }

    /// Whether the best action is the posterior mean.
    #[inline(always)]
    pub fn is_quadratic(&self) -> bool {
        matches!(self.method, ResponseMethod::Distance(Loss::Quadratic))
    }

    /// Makes the posterior mean at `noise` a quotient of integers, if the noise is a
    /// simple fraction. Pools that induce the same action then induce the same float. Otherwise
    /// rounding would break their ties, and that changes what is learned.
    pub fn set_exact_noise(&mut self, noise: f64) {
        let denominator = read_probability(noise).denominator().to_f64().value();
        if (2.0..=1e4).contains(&denominator) {
            (self.mean_formula.noise_denominator, self.mean_formula.rounder) =
                (denominator, 49_152.0);
        }
    }

    /// The posterior mean at `noise`, as a function of a pool's sums.
    #[inline(always)]
    pub fn posterior_mean(&self, noise: f64) -> PosteriorMean {
        self.mean_formula.at_noise(noise)
    }

    /// The best action after a message, when a message is uniformly random with probability `noise`.
    /// A message that is never sent leaves the prior as it is.
    #[inline(always)]
    pub fn compute_best_action(
        &self,
        message: usize,
        noise: f64,
        likelihoods: impl Likelihoods,
    ) -> f64 {
        if self.is_quadratic() {
            let (mut sums, terms) = ([0.0; 2], &self.terms[..]);
            for (state, probability) in likelihoods {
                let [mass, deviation] = terms[state];
                sums = [sums[0] + probability * mass, sums[1] + probability * deviation];
            }
            return self.posterior_mean(noise).evaluate(sums);
        }
        self.compute_general_action(message, noise, likelihoods)
    }

    fn compute_general_action(
        &self,
        message: usize,
        noise: f64,
        likelihoods: impl Likelihoods,
    ) -> f64 {
        let floor = noise / self.mean_formula.message_count;
        let mut weights = SmallVec::<f64, 32>::from(&self.prior[..]);
        weights.iter_mut().for_each(|weight| *weight *= floor);
        for (state, probability) in likelihoods.clone() {
            weights[state] += self.prior[state] * ((1.0 - noise) * probability);
        }
        if weights.iter().all(|&weight| weight == 0.0) {
            return self
                .maximize_expected_payoff(message, &self.prior, || self.integer_prior.clone());
        }
        self.maximize_expected_payoff(message, &weights, || {
            let PosteriorWeights { prior_weight, pool_weight } =
                Channel::new(&read_probability(noise), self.mean_formula.message_count as usize)
                    .exact;
            let sending = likelihoods.filter(|&(_, probability)| probability > 0.0);
            let (states, probabilities): (Vec<_>, Vec<_>) =
                sending.map(|(state, probability)| (state, read_probability(probability))).unzip();
            let (probabilities, scale) = clear_denominators(&probabilities);
            let prior_weight = prior_weight * scale;
            let mut mass: Vec<_> =
                self.integer_prior.iter().map(|prior| prior * &prior_weight).collect();
            for (state, probability) in states.into_iter().zip(probabilities) {
                mass[state] += probability * &pool_weight * &self.integer_prior[state];
            }
            mass
        })
    }

    /// The best action for a belief proportional to `weights`.
    pub fn compute_action_for_belief(&self, message: usize, weights: &[f64]) -> f64 {
        let exact = || {
            clear_denominators(&weights.iter().copied().map(read_probability).collect::<Vec<_>>()).0
        };
        self.maximize_expected_payoff(message, weights, exact)
    }

    /// The best action for a belief proportional to the prior times `likelihood`, whose floats are
    /// taken to be exact. There is none if that product is zero, or too small to divide by.
    #[inline(always)]
    pub fn compute_posterior_action(&self, message: usize, likelihood: &[f64]) -> Option<f64> {
        const MIN_MASS: f64 = 1e-270;
        if self.is_quadratic() {
            let mut sums = [0.0; 2];
            for (probability, [mass, deviation]) in likelihood.iter().zip(&self.terms) {
                sums = [sums[0] + probability * mass, sums[1] + probability * deviation];
            }
            return (sums[0] > MIN_MASS).then(|| self.posterior_mean(0.0).evaluate(sums));
        }
        let weights: SmallVec<f64, 32> =
            likelihood.iter().zip(&self.prior).map(|(a, b)| a * b).collect();
        let exact = || {
            let to_exact =
                |&float: &f64| Rational::try_from(float).expect("likelihoods are finite");
            let (integers, _) =
                clear_denominators(&Vec::from_iter(likelihood.iter().map(to_exact)));
            integers.into_iter().zip(&self.integer_prior).map(|(a, b)| a * b).collect()
        };
        let is_possible = weights.iter().any(|&weight| weight > MIN_MASS);
        is_possible.then(|| self.maximize_expected_payoff(message, &weights, exact))
    }

    /// The best action for a belief proportional to `weights`. Near a tie, `exact` supplies the
    /// same belief in integers.
    pub fn maximize_expected_payoff(
        &self,
        message: usize,
        weights: &[f64],
        exact: impl FnOnce() -> Vec<IBig>,
    ) -> f64 {
        let total: f64 = weights.iter().sum();
        let points = || self.points.iter().zip(weights);
        let mean = || points().map(|(x, weight)| weight * x).sum::<f64>() / total;
        match &self.method {
            ResponseMethod::Distance(Loss::Quadratic) => mean(),
            ResponseMethod::Distance(Loss::Absolute) => match find_medians(weights, total, exact) {
                [low, high] if self.is_unit_grid => (low + high) as f64 * (self.points[1] / 2.0),
                [low, high] => self.points[low].midpoint(self.points[high]),
            },
            ResponseMethod::Distance(Loss::Power(exponent)) => {
                minimize_power_loss(&self.points, weights, *exponent)
            }
            ResponseMethod::Distance(Loss::Quartic) => {
                let mean = mean();
                let (variance, skew) =
                    points().fold((0.0, 0.0), |(variance, skew), (x, weight)| {
                        let square = weight * (x - mean) * (x - mean);
                        (variance + square, skew + square * (x - mean))
                    });
                mean + cubic_root(variance / total, skew / total)
            }
            ResponseMethod::Tables(layers) => {
                let tables = &layers[if layers.len() > 1 { message } else { 0 }];
                let mass = LazyCell::new(exact);
                let estimate = |action| dot(tables[0].scaled(action), weights);
                let exact = |action| {
                    tables.each_ref().map(|table| table.compute_expected_payoff(action, &mass))
                };
                find_best_action(
                    tables[0].action_count(),
                    RELATIVE_TOLERANCE * total,
                    estimate,
                    exact,
                ) as f64
            }
        }
    }
}

/// The constants of the posterior mean under quadratic loss.
#[derive(Clone, Copy)]
pub(crate) struct MeanFormula<T> {
    pub prior_mean: T,
    pub span: T,
    /// The multiplier of the deviations in [`Responder::terms`], and its ratio to that of the masses.
    pub deviation_scale: T,
    pub scale_ratio: T,
    pub noise_denominator: T,
    /// Adding and subtracting this removes the rounding error of the noise's numerator.
    pub rounder: T,
    pub message_count: T,
}

impl<T: Real> MeanFormula<T> {
    #[inline(always)]
    pub fn at_noise(&self, noise: T) -> PosteriorMean<T> {
        let numerator = (noise * self.noise_denominator + self.rounder) - self.rounder;
        let intended = (-numerator + self.noise_denominator) * self.message_count;
        PosteriorMean {
            prior_mean: self.prior_mean,
            weights: [intended * self.scale_ratio, intended * self.span],
            // Without noise, the tiny term makes an unused message induce the prior mean.
            floor: numerator * self.deviation_scale + 1e-300,
        }
    }
}

/// The posterior mean at one noise level, as a function of a pool's sums of [`Responder::terms`].
#[derive(Clone, Copy, Default)]
pub(crate) struct PosteriorMean<T = f64> {
    prior_mean: T,
    weights: [T; 2],
    floor: T,
}

impl<T: Real> PosteriorMean<T> {
    #[inline(always)]
    pub fn evaluate(&self, [mass, deviation]: [T; 2]) -> T {
        self.weights[1] * deviation / (self.weights[0] * mass + self.floor) + self.prior_mean
    }
}

fn read_probability(probability: f64) -> Rational {
    exact::from_float(probability).expect("probabilities are finite")
}

/// The states that are the lowest and the highest median.
fn find_medians(weights: &[f64], total: f64, exact: impl FnOnce() -> Vec<IBig>) -> [usize; 2] {
    let (mut below, mut low, mut high) = (0.0, 0, 0);
    for weight in weights {
        below += weight;
        low += usize::from(below < total * (0.5 - RELATIVE_TOLERANCE));
        high += usize::from(below <= total * (0.5 + RELATIVE_TOLERANCE));
    }
    if low != high {
        let weights = exact();
        let mut balance = -weights.iter().sum::<IBig>();
        (low, high) = (0, 0);
        for weight in weights {
            balance += weight << 1;
            low += usize::from(balance < IBig::ZERO);
            high += usize::from(balance <= IBig::ZERO);
        }
    }
    [low, high]
}

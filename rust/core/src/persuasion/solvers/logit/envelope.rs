//! The state of column generation for logit receivers: the master's columns and the best majorant.

use super::payoff::LogitPayoff;
use crate::linalg::collect_nonzeros;
use crate::lp::{Column, Optimum};
use crate::numeric::exact::{IBig, divide_to_float, normalise_to_floats};
use crate::numeric::math::dot;
use crate::payoffs::compute_gcd;
use crate::persuasion::SchemeEvaluation;
use crate::persuasion::solvers::model::{Model, Variables};
use crate::persuasion::solvers::problem::{Formulation, Goal};
use crate::persuasion::solvers::solution::Solution;
use crate::{Rational, Result, TaskContext};

/// The fractional bits of beliefs and duals that are converted to integers.
pub(super) const FRACTION_BITS: usize = 52;
/// The fractional bits of the action probabilities in a column's cost.
const PROBABILITY_BITS: usize = 60;
/// With more states, posteriors of different schemes rarely combine into a better one, so each
/// scheme is a single column.
const MAX_STATES_FOR_SIGNAL_COLUMNS: usize = 50;
/// The normalized value that merging signals may lose in total.
const MAX_MERGING_LOSS: f64 = 1e-7;

/// Inner and outer approximations of the payoff's concave envelope.
pub(super) struct Envelope<'a> {
    pub model: &'a Model<'a>,
    pub precision: &'a Rational,
    /// The states with positive prior. All `f64` vectors are indexed by these alone.
    pub support: Vec<usize>,
    pub prior: Vec<f64>,
    /// By column, the masses of its signals: one signal, or a whole scheme.
    pub column_signals: Vec<Vec<Vec<IBig>>>,
    columns: Vec<Column>,
    /// The majorant that is lowest at the prior, and the master optimum whose Lagrangian it bounds.
    pub majorant: Option<(Vec<f64>, Optimum)>,
    pub task: &'a TaskContext,
}

impl<'a> Envelope<'a> {
    /// Starts with the uninformative scheme and, for few states, full revelation.
    pub fn new(model: &'a Model, precision: &'a Rational, task: &'a TaskContext) -> Self {
        let support: Vec<_> =
            (0..model.game.state_count()).filter(|&state| !model.prior[state].is_zero()).collect();
        let mut envelope = Self {
            model,
            precision,
            prior: support.iter().map(|&state| model.game.float_prior()[state]).collect(),
            support,
            column_signals: Vec::new(),
            columns: Vec::new(),
            majorant: None,
            task,
        };
        envelope.add_column(vec![model.prior.clone()]);
        if envelope.has_signal_columns() {
            envelope.add_scheme(envelope.build_full_revelation());
        }
        envelope
    }

    fn has_signal_columns(&self) -> bool {
        self.support.len() <= MAX_STATES_FOR_SIGNAL_COLUMNS
    }

    fn build_full_revelation(&self) -> Vec<Vec<IBig>> {
        let signals = self.support.iter().map(|&revealed| {
            let prior = self.model.prior.iter().enumerate();
            prior.map(|(state, mass)| mass * u8::from(state == revealed)).collect()
        });
        signals.collect()
    }

    /// Adds the scheme `joint` as one column for each signal or, with many states, as one column.
    pub fn add_scheme(&mut self, joint: Vec<Vec<IBig>>) {
        match self.has_signal_columns() {
            true => joint.into_iter().for_each(|mass| self.add_column(vec![mass])),
            false => self.add_column(joint),
        }
    }

    /// Adds a column that sends `signals` in fixed proportions, unless it is zero or a duplicate.
    pub fn add_column(&mut self, mut signals: Vec<Vec<IBig>>) {
        signals.retain(|mass| !mass.iter().all(IBig::is_zero));
        let (game, gcd) = (self.model.game, compute_gcd(&signals.concat()));
        // Costs are rounded to integers, so a small mass is scaled up to preserve their precision.
        let is_small = signals.iter().flatten().sum::<IBig>() / &gcd < IBig::ONE << FRACTION_BITS;
        let shift = if is_small { FRACTION_BITS } else { 0 };
        signals.iter_mut().flatten().for_each(|entry| *entry = (&*entry / &gcd) << shift);
        if signals.is_empty() || self.column_signals.contains(&signals) {
            return;
        }
        let response = &self.model.problem.response;
        let policies: Vec<_> =
            signals.iter().map(|mass| response.compute_probabilities(game, mass)).collect();
        let total_mass = (0..game.state_count())
            .map(|state| signals.iter().map(|mass| &mass[state]).sum::<IBig>());
        self.columns.push(self.model.build_column(collect_nonzeros(total_mass), 0, |term| {
            let payoffs = signals.iter().zip(&policies).flat_map(|(mass, policy)| {
                let policy =
                    &policy[term.type_index * game.action_count()..][..game.action_count()];
                (policy.iter().map(|&entry| to_fixed_point(entry, PROBABILITY_BITS)).enumerate())
                    .filter(|(_, probability)| !probability.is_zero())
                    .map(|(action, probability)| {
                        term.payoffs.compute_expected_payoff(action, mass) * probability
                    })
            });
            payoffs.sum::<IBig>() >> PROBABILITY_BITS
        }));
        self.column_signals.push(signals);
    }

    /// Solves the master program. Returns its optimum, and the Lagrangian at its duals.
    pub fn solve_master(&self) -> Result<(Optimum, LogitPayoff)> {
        let variables = Variables {
            column_count: self.columns.len(),
            row_count: 0,
            exact_column: &|index| self.columns[index].clone(),
            approximate_column: None,
        };
        let optimum = self.model.maximize(&variables, self.task)?;
        let optimum = optimum.expect("the uninformative scheme is feasible");
        let payoff = LogitPayoff::new(self.model, self.precision, &optimum, &self.support);
        Ok((optimum, payoff))
    }

    /// The duals of the states in `support`, in the normalized units of [`LogitPayoff`].
    pub fn normalize_duals(&self, optimum: &Optimum) -> Vec<f64> {
        let normalizer = &optimum.dual_denominator * &self.model.objective.magnitude_bound;
        self.support
            .iter()
            .map(|&state| divide_to_float(&optimum.duals[state], &normalizer))
            .collect()
    }

    /// The masses of the signals that the master's `optimum` sends.
    pub fn extract_joint(&self, optimum: &Optimum) -> Vec<Vec<IBig>> {
        let masses = optimum.primal_values.iter().flat_map(|(column, weight)| {
            let signals = self.column_signals[*column].iter();
            signals.map(move |mass| mass.iter().map(|entry| entry * weight).collect())
        });
        masses.collect()
    }

    /// The value of `majorant` at the prior, or `f64::MAX` if there is none yet.
    pub fn upper_bound(&self) -> f64 {
        self.majorant.as_ref().map_or(f64::MAX, |(majorant, _)| dot(majorant, &self.prior))
    }

    /// Stores `majorant` and its master `optimum`, if that lowers [`Self::upper_bound`].
    pub fn update_majorant(&mut self, majorant: Vec<f64>, optimum: Optimum) {
        if dot(&majorant, &self.prior) < self.upper_bound() {
            self.majorant = Some((majorant, optimum));
        }
    }

    /// Extends a mass over `support` with zeros.
    pub fn expand_to_all_states(&self, entries: impl Iterator<Item = IBig>) -> Vec<IBig> {
        let mut mass = vec![IBig::ZERO; self.model.game.state_count()];
        self.support.iter().zip(entries).for_each(|(&state, entry)| mass[state] = entry);
        mass
    }

    /// Normalizes `mass` to a belief over `support`.
    pub fn to_belief(&self, mass: &[IBig]) -> Vec<f64> {
        let belief = normalise_to_floats(mass);
        self.support.iter().map(|&state| belief[state]).collect()
    }

    /// The signal probabilities of `joint`, by state of `support` and signal.
    pub fn to_signal_table(&self, joint: &[Vec<IBig>]) -> Vec<Vec<f64>> {
        let rows = (self.support.iter()).map(|&state| {
            normalise_to_floats(&Vec::from_iter(joint.iter().map(|mass| mass[state].clone())))
        });
        rows.collect()
    }

    /// The best scheme with its recomputed value, and `majorant`, rounded up, as its prices.
    pub fn into_solution(mut self) -> Result<Solution> {
        let Model { game, problem, objective, .. } = self.model;
        let compute_value = |assessment: &SchemeEvaluation| match &problem.goal {
            Goal::Robust => assessment.sender.iter().min().expect("a game has a type").clone(),
            Goal::Weighted(weights) => {
                let [sender, receiver] = assessment.compute_mean_payoffs(weights);
                sender * &problem.objective[0] + receiver * &problem.objective[1]
            }
        };
        let mut joint = self.merge_similar_signals()?;
        let mut assessment = problem.response.evaluate_scheme(game, &joint, self.task)?;
        let revelation =
            SchemeEvaluation::from_full_revelation(game, &problem.response, self.task)?;
        if !self.has_signal_columns() && compute_value(&revelation) > compute_value(&assessment) {
            (joint, assessment) = (self.build_full_revelation(), revelation);
        }
        let value = compute_value(&assessment);
        let (majorant, mut optimum) =
            self.majorant.take().expect("the search or the relaxation set a majorant");
        let normalizer = &optimum.dual_denominator * &objective.magnitude_bound;
        optimum.duals.iter_mut().for_each(|dual| *dual <<= FRACTION_BITS);
        optimum.dual_denominator <<= FRACTION_BITS;
        for (&state, entry) in self.support.iter().zip(majorant) {
            optimum.duals[state] = (to_fixed_point(entry, FRACTION_BITS) + 2) * &normalizer;
        }
        let signals = joint.into_iter().zip(assessment.actions);
        let mut solution = self.model.build_solution(&optimum, signals, Formulation::Posteriors);
        (solution.gap, solution.value) = (&solution.value - &value, value);
        Ok(solution)
    }

    /// The master's scheme, after greedily merging signals that are rare or nearly equal. The robust
    /// goal is not additive over signals, so its scheme is returned unchanged.
    fn merge_similar_signals(&self) -> Result<Vec<Vec<IBig>>> {
        let (optimum, payoff) = self.solve_master()?;
        let mut joint = self.extract_joint(&optimum);
        if self.model.is_robust() {
            return Ok(joint);
        }
        let total_mass: IBig = joint.iter().flatten().sum();
        let compute_value = |mass: &[IBig]| {
            let payoffs = payoff.evaluate_belief(self.to_belief(mass), 1.0).payoffs;
            divide_to_float(&mass.iter().sum(), &total_mass) * payoffs.iter().sum::<f64>()
        };
        let gap = self.upper_bound() - dot(&self.normalize_duals(&optimum), &self.prior);
        let mut loss_budget = (gap / 2.0).min(MAX_MERGING_LOSS);
        joint.sort_by_cached_key(|mass| -mass.iter().sum::<IBig>());
        let mut merged = Vec::<Vec<IBig>>::new();
        for mass in joint {
            self.task.check_cancelled()?;
            let candidates = merged.iter().enumerate().map(|(index, other)| {
                let sum: Vec<_> = mass.iter().zip(other).map(|(a, b)| a + b).collect();
                (compute_value(&mass) + compute_value(other) - compute_value(&sum), index, sum)
            });
            match candidates.min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((loss, index, sum)) if loss <= loss_budget => {
                    (loss_budget, merged[index]) = (loss_budget - loss, sum)
                }
                _ => merged.push(mass),
            }
        }
        Ok(merged)
    }
}

/// `value` × 2^`fraction_bits`, truncated toward zero.
pub(super) fn to_fixed_point(value: f64, fraction_bits: usize) -> IBig {
    IBig::try_from(libm::scalbn(value, fraction_bits as i32).trunc()).expect("the value is finite")
}

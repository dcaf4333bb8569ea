//! The linear program of a direct mechanism, which mediation, stochastic delegation, menus and
//! partial credibility share.
//!
//! A variable is the probability of a signal in a state. A *scheme* is a block of signals whose
//! probabilities sum to one in each state. Each protocol adds its own incentive constraints.

use crate::lp::{Column, LinearProgram};
use crate::numeric::exact::{IBig, ratio};
use crate::payoffs::Payoffs;
use crate::{Error, Rational, Result, TaskContext};

/// The default limit on the number of coefficients in a program.
pub const MAX_COEFFICIENTS: u64 = 20_000_000;

/// A program under construction. Signals are numbered consecutively across the schemes.
pub(crate) struct MechanismProgram<'a> {
    /// Integers proportional to the prior.
    prior: &'a [IBig],
    signal_count: usize,
    program: LinearProgram,
}

/// The probability of each signal in each state.
#[derive(Clone, Debug)]
pub struct Lotteries {
    /// By signal and state.
    pub numerators: Vec<Vec<IBig>>,
    /// The positive common denominator.
    pub denominator: IBig,
}

impl<'a> MechanismProgram<'a> {
    /// Maximizes the sum of the schemes' expected payoffs. `tables` has a row-major
    /// `[signal][state]` matrix of payoffs for each scheme.
    pub fn new(prior: &'a [IBig], tables: &[&[IBig]]) -> Self {
        let state_count = prior.len();
        let payoffs = tables.iter().enumerate().flat_map(|(scheme, table)| {
            table.iter().zip((0..state_count).cycle()).map(move |(payoff, state)| Column {
                cost: payoff * &prior[state],
                entries: vec![(scheme * state_count + state, IBig::ONE)],
            })
        });
        let program = LinearProgram {
            equality_rhs: vec![IBig::ONE; tables.len() * state_count],
            inequality_rhs: Vec::new(),
            columns: payoffs.collect(),
        };
        Self { prior, signal_count: program.columns.len() / state_count, program }
    }

    /// The variable for the probability of `signal` in `state`.
    pub fn get_variable(&self, signal: usize, state: usize) -> usize {
        signal * self.prior.len() + state
    }

    /// Adds a nonnegative auxiliary variable, and returns its index.
    pub fn add_variable(&mut self) -> usize {
        self.program.columns.push(Column { cost: IBig::ZERO, entries: Vec::new() });
        self.program.columns.len() - 1
    }

    /// Starts the constraint that the sum of the terms added after this call is at most `rhs`.
    pub fn add_row(&mut self, rhs: IBig) {
        self.program.inequality_rhs.push(rhs);
    }

    /// Adds `coefficient` × `variable` to the last row.
    pub fn add_term(&mut self, variable: usize, coefficient: IBig) {
        if !coefficient.is_zero() {
            let row = self.program.row_count() - 1;
            self.program.columns[variable].entries.push((row, coefficient));
        }
    }

    /// Adds to the last row the expectation of `values`, by state, on the event `signal`.
    pub fn add_expectation(&mut self, signal: usize, values: impl IntoIterator<Item = IBig>) {
        for (state, value) in values.into_iter().enumerate() {
            self.add_term(self.get_variable(signal, state), value * &self.prior[state]);
        }
    }

    /// Requires that after `signal` the receiver weakly prefers `action` to `deviation`.
    pub fn add_obedience(
        &mut self,
        signal: usize,
        receiver: &Payoffs,
        action: usize,
        deviation: usize,
    ) {
        let pairs = receiver.reduced(deviation).iter().zip(receiver.reduced(action));
        self.add_row(IBig::ZERO);
        self.add_expectation(signal, pairs.map(|(deviating, obeying)| deviating - obeying));
    }

    /// Requires that in `state` the sender weakly prefers the truth to `report`. Signal `a` must
    /// induce action `a`.
    pub fn add_truth_telling(&mut self, sender: &Payoffs, state: usize, report: usize) {
        self.add_row(IBig::ZERO);
        for action in 0..self.signal_count {
            let payoff = &sender.reduced(action)[state];
            self.add_term(self.get_variable(action, report), payoff.clone());
            self.add_term(self.get_variable(action, state), -payoff);
        }
    }

    /// Solves the program exactly, and reports one unit of progress. Returns `None` if it is
    /// infeasible.
    pub fn solve(self, task: &TaskContext) -> Result<Option<Lotteries>> {
        let optimum = self.program.solve(task)?.into_optimum();
        task.report_progress(1)?;
        let state_count = self.prior.len();
        Ok(optimum.map(|optimum| {
            let mut numerators = vec![vec![IBig::ZERO; state_count]; self.signal_count];
            for (variable, value) in optimum.primal_values {
                if let Some(row) = numerators.get_mut(variable / state_count) {
                    row[variable % state_count] = value;
                }
            }
            Lotteries { numerators, denominator: optimum.primal_denominator }
        }))
    }
}

impl Lotteries {
    /// The signals that some state sends.
    pub(crate) fn list_sent_signals(&self) -> Vec<usize> {
        let is_sent = |signal: &usize| !self.numerators[*signal].iter().all(IBig::is_zero);
        (0..self.numerators.len()).filter(is_sent).collect()
    }

    /// Integers proportional to the joint probability of `signal` and each state.
    pub(crate) fn compute_mass(&self, prior: &[IBig], signal: usize) -> Vec<IBig> {
        self.numerators[signal].iter().zip(prior).map(|(value, weight)| value * weight).collect()
    }

    /// The expected payoff in the game's units, if signal `first_signal + a` induces action `a`.
    pub(crate) fn compute_payoff(
        &self,
        prior: &[IBig],
        payoffs: &Payoffs,
        first_signal: usize,
    ) -> Rational {
        let compute_term = |action| {
            payoffs
                .compute_expected_payoff(action, &self.compute_mass(prior, first_signal + action))
        };
        let reduced: IBig = (0..payoffs.action_count()).map(compute_term).sum();
        let offset: IBig = prior.iter().zip(&payoffs.offset).map(|(a, b)| a * b).sum();
        let denominator = prior.iter().sum::<IBig>() * &payoffs.scale * &self.denominator;
        ratio(offset * &self.denominator + reduced * &payoffs.unit, denominator)
    }
}

/// Checks the size of a program before it is built. `advice` is an alternative to a higher limit.
pub(crate) fn check_coefficient_count(count: f64, limit: u64, advice: &str) -> Result<()> {
    if count > limit as f64 {
        return Err(Error::Limit(format!(
            "the linear program has {count:.0} coefficients, which exceeds limit={limit}; raise \
             limit or {advice}"
        )));
    }
    Ok(())
}

//! The payoffs of a game with finitely many actions, as the mechanisms' solvers read them.

use crate::linalg::{SparseVector, collect_nonzeros};
use crate::mechanism::Lotteries;
use crate::numeric::exact::IBig;
use crate::payoffs::Payoffs;

/// The prior and both players' reduced payoffs.
pub(super) struct Tables {
    /// Integers proportional to the prior.
    pub prior: Vec<IBig>,
    /// The states of positive probability. No other has incentives, or may be reported.
    pub support: Vec<usize>,
    pub sender: Payoffs,
    pub receiver: Payoffs,
}

impl Tables {
    /// The lottery over actions that each state of the support gets by reporting the truth.
    pub fn collect_reports(&self, lotteries: &Lotteries) -> Vec<SparseVector> {
        let collect_report = |&state: &usize| {
            collect_nonzeros(lotteries.numerators.iter().map(|row| row[state].clone()))
        };
        self.support.iter().map(collect_report).collect()
    }

    /// The sender's reduced payoff in `state` from the lottery `report`, times its denominator.
    pub fn evaluate_report(&self, report: &SparseVector, state: usize) -> IBig {
        report.iter().map(|(action, weight)| weight * &self.sender.reduced(*action)[state]).sum()
    }

    /// Gives each state of probability zero the lottery that it prefers among those of the support.
    pub fn fill_impossible_states(&self, lotteries: &mut Lotteries) {
        let reports = self.collect_reports(lotteries);
        for state in (0..self.prior.len()).filter(|&state| self.prior[state].is_zero()) {
            let best = reports.iter().max_by_key(|report| self.evaluate_report(report, state));
            lotteries.numerators.iter_mut().for_each(|row| row[state] = IBig::ZERO);
            for (action, weight) in best.expect("the support is not empty") {
                lotteries.numerators[*action][state] = weight.clone();
            }
        }
    }
}

//! An oblivious adversary against follow-the-leader.
//!
//! For a mixture of two types, the optimal value is piecewise linear in the first type's weight.
//! The adversary keeps the empirical weight at a breakpoint, so the leading scheme is always the
//! worse one for the next type. The breakpoints are found by the Eisner–Severance method.

use crate::numeric::random::Rng;
use crate::persuasion::online::PosteriorTable;
use crate::persuasion::online::solver::{Effort, Objective, SchemeSolver};
use crate::{Result, TaskContext};

/// Rescaled payoffs that differ by at most this are treated as equal.
const PAYOFF_TOLERANCE: f64 = 1e-9;
/// A smaller absolute `surplus` is a tie between the two schemes.
const TIE_TOLERANCE: f64 = 1e-6;
/// The search pairs each type with the types whose index is lower and below this.
const MAX_PARTNER_COUNT: usize = 16;

#[derive(Clone, Debug)]
pub struct LeaderAdversary {
    type_pair: [usize; 2],
    /// The weight of the first type at the breakpoint.
    breakpoint: f64,
    /// The count of the first type minus `breakpoint` times the number of rounds.
    surplus: f64,
}

impl LeaderAdversary {
    /// Finds the pair of types and the breakpoint that maximize the leader's regret per round.
    /// `None` if no pair has a breakpoint.
    pub fn find_strongest(table: &PosteriorTable, task: &TaskContext) -> Result<Option<Self>> {
        let (type_count, mut solver) = (table.type_count(), SchemeSolver::new(table));
        let (mut max_regret, mut strongest) = (PAYOFF_TOLERANCE, None);
        let type_pairs = (0..type_count).flat_map(|second| {
            (0..second.min(MAX_PARTNER_COUNT)).map(move |first| [first, second])
        });
        for type_pair in type_pairs {
            // Returns the payoffs against the two types of the optimal scheme at `weight`.
            let mut solve_mixture = |weight: f64| {
                let mut type_weights = vec![0.0; type_count];
                (type_weights[type_pair[0]], type_weights[type_pair[1]]) = (weight, 1.0 - weight);
                solver.maximize(
                    Objective::TypeWeights(&type_weights),
                    Effort::Optimal,
                    table,
                    task,
                )?;
                let compute_payoff = |type_index| solver.compute_type_payoff(type_index, table);
                Result::<[f64; 2]>::Ok(type_pair.map(compute_payoff))
            };
            let mut intervals = vec![(solve_mixture(1.0)?, solve_mixture(0.0)?)];
            while let Some((upper, lower)) = intervals.pop() {
                let (first_gap, second_gap) = (upper[0] - lower[0], lower[1] - upper[1]);
                if first_gap.min(second_gap) <= max_regret {
                    continue;
                }
                let weight = second_gap / (first_gap + second_gap);
                let middle = solve_mixture(weight)?;
                let improvement =
                    weight * (middle[0] - upper[0]) + (1.0 - weight) * (middle[1] - upper[1]);
                if improvement > PAYOFF_TOLERANCE {
                    intervals.extend([(upper, middle), (middle, lower)]);
                } else if weight * first_gap > max_regret + PAYOFF_TOLERANCE {
                    max_regret = weight * first_gap;
                    strongest = Some(Self { type_pair, breakpoint: weight, surplus: 0.0 });
                }
            }
        }
        Ok(strongest)
    }

    /// The type that is underrepresented so far. Ties are broken at random, so that no
    /// tie-breaking rule of the learner can predict the type.
    #[inline(always)]
    pub fn sample_type(&mut self, rng: &mut Rng) -> u32 {
        let is_tied = self.surplus.abs() < TIE_TOLERANCE;
        let is_first = if is_tied { rng.next_below(2) == 0 } else { self.surplus < 0.0 };
        self.surplus =
            if is_tied { 0.0 } else { self.surplus } + f64::from(is_first) - self.breakpoint;
        self.type_pair[usize::from(!is_first)] as u32
    }
}

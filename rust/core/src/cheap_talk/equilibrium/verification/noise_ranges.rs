//! The noise levels at which a connected partition is an equilibrium, by root isolation.
//!
//! Posterior weights are linear in the noise. So an incentive constraint can change sign only at
//! the roots of a polynomial, and one exact test decides each interval between roots.

use std::ops::Range;

use super::polynomial::{Polynomial, Root};
use crate::cheap_talk::Game;
use crate::cheap_talk::channel::Channel;
use crate::cheap_talk::equilibrium::OffPath;
use crate::cheap_talk::equilibrium::best_response::{ActionRule, LineGame, LineReceiver};
use crate::numeric::exact::{IBig, Rational};
use crate::{Error, Result, TaskContext, ensure};

/// An interval of levels of noise.
#[derive(Clone, Debug, PartialEq)]
pub struct NoiseRange {
    /// The lower and the upper endpoint.
    pub endpoints: [Root; 2],
    /// Whether each endpoint belongs to the interval.
    pub included: [bool; 2],
}

/// The sender in `state`, a member of `current_pool`, must not prefer the action of
/// `alternative_pool`.
struct IncentiveConstraint<'a> {
    line: &'a LineGame,
    message_count: usize,
    noiseless_off_path: OffPath,
    state: usize,
    current_pool: Range<usize>,
    alternative_pool: Range<usize>,
}

/// Returns the intervals of [0, 1) on which connected pools of `sizes` are an equilibrium.
///
/// `noiseless_off_path` applies at noise zero. An isolated irrational level is omitted.
pub fn find_noise_ranges(
    game: &Game,
    sizes: &[u32],
    noiseless_off_path: OffPath,
    task: &TaskContext,
) -> Result<Vec<NoiseRange>> {
    game.validate_no_extension()?;
    let hint = "use check_equilibrium to test a policy at one noise level";
    let line = &LineGame::for_connected_pools(game).map_err(|cause| {
        Error::Invalid(format!("{cause}, so single crossing does not apply; {hint}"))
    })?;
    ensure!(
        !matches!(line.action_rule, ActionRule::Finite(..) | ActionRule::Numerical),
        "noise_ranges requires real actions and a loss of 1, 2 or 4; {hint}"
    );
    let (support_size, message_count) = (line.support.states.len(), game.message_count());
    let mut total = 0;
    let to_range = |&size: &u32| {
        total += size as usize;
        total - size as usize..total
    };
    let pools: Vec<_> = sizes.iter().filter(|&&size| size > 0).map(to_range).collect();
    ensure!(
        total == support_size,
        "pools sums to {total}; it must sum to the {support_size} states of positive probability"
    );
    let pool_count = pools.len();
    ensure!(
        pool_count <= message_count,
        "pools has {pool_count} entries; it must have at most {message_count}, one for each message"
    );
    let neighbours = pools.windows(2).flat_map(|pair| {
        let (lower, upper) = (pair[0].clone(), pair[1].clone());
        [(lower.end - 1, lower.clone(), upper.clone()), (upper.start, upper, lower)]
    });
    let unused = pools.iter().filter(|_| pool_count < message_count);
    let unused =
        unused.flat_map(|pool| [pool.start, pool.end - 1].map(|index| (index, pool.clone(), 0..0)));
    let endpoints = [Rational::ZERO.into(), Rational::ONE.into()];
    let mut ranges = vec![NoiseRange { endpoints, included: [true, false] }];
    for (index, current_pool, alternative_pool) in neighbours.chain(unused) {
        task.check_cancelled()?;
        let state = line.support.states[index];
        let constraint = IncentiveConstraint {
            line,
            message_count,
            noiseless_off_path,
            state,
            current_pool,
            alternative_pool,
        };
        ranges = ranges.iter().flat_map(|range| constraint.restrict_range(range)).collect();
    }
    Ok(ranges)
}

impl IncentiveConstraint<'_> {
    fn with_receiver<T>(&self, noise: &Rational, query: impl FnOnce(LineReceiver) -> T) -> T {
        let channel = &Channel::new(noise, self.message_count);
        query(LineReceiver::new(self.line, &self.line.support, channel))
    }

    fn is_satisfied(&self, noise: &Rational) -> bool {
        let is_deterred = self.alternative_pool.is_empty()
            && noise.is_zero()
            && self.noiseless_off_path == OffPath::Free;
        is_deterred
            || self.with_receiver(noise, |receiver| {
                let [current_pool, alternative_pool] = [&self.current_pool, &self.alternative_pool]
                    .map(|pool| receiver.respond(pool.clone(), 1));
                !receiver.prefers(self.state, &current_pool, &alternative_pool)
            })
    }

    /// Returns the subintervals of `range` on which the constraint is satisfied.
    fn restrict_range(&self, range: &NoiseRange) -> Vec<NoiseRange> {
        let [low, high] = &range.endpoints;
        let polynomials = self.list_breakpoint_polynomials(&low.value, &high.value);
        let mut breakpoints: Vec<_> =
            polynomials.iter().flat_map(|p| p.find_roots(&low.value, &high.value)).collect();
        breakpoints.extend(range.endpoints.clone());
        breakpoints.sort();
        breakpoints.dedup_by(|a, b| a.value == b.value);
        let is_satisfied_between = |endpoints: &[Root]| {
            self.is_satisfied(&((&endpoints[0].value + &endpoints[1].value) / IBig::from(2)))
        };
        let intervals: Vec<bool> = breakpoints.windows(2).map(is_satisfied_between).collect();
        let (mut subranges, mut open_start) = (Vec::new(), None);
        for (index, breakpoint) in breakpoints.iter().enumerate() {
            let (holds_before, holds_after) =
                (index > 0 && intervals[index - 1], intervals.get(index) == Some(&true));
            let is_inside = (breakpoint != low || range.included[0])
                && (breakpoint != high || range.included[1]);
            // Rounded breakpoints occur only under losses whose actions are continuous in the
            // noise.
            let holds_at = is_inside
                && if breakpoint.is_rounded {
                    holds_before || holds_after
                } else {
                    self.is_satisfied(&breakpoint.value)
                };
            if holds_at && open_start.is_none() {
                open_start = Some((breakpoint.clone(), true));
            }
            if let Some((start, included)) = open_start.take_if(|_| !(holds_at && holds_after)) {
                subranges.push(NoiseRange {
                    endpoints: [start, breakpoint.clone()],
                    included: [included, holds_at],
                });
            }
            if holds_after && open_start.is_none() {
                open_start = Some((breakpoint.clone(), false));
            }
        }
        subranges
    }

    /// Returns polynomials in the noise whose roots include every breakpoint in (`low`, `high`).
    fn list_breakpoint_polynomials(&self, low: &Rational, high: &Rational) -> Vec<Polynomial> {
        if matches!(self.line.action_rule, ActionRule::Median) {
            return [&self.current_pool, &self.alternative_pool]
                .map(|pool| self.list_median_crossings(pool, [low, high]))
                .concat();
        }
        let current = self.compute_moments(&self.current_pool);
        let mut alternative = self.compute_moments(&self.alternative_pool);
        let equal_actions = compute_resultant(&current, &alternative);
        // Negating the odd moments reflects the alternative action about the sender's ideal.
        alternative.iter_mut().skip(1).step_by(2).for_each(|odd| *odd = odd.scale_by(-1));
        vec![equal_actions, compute_resultant(&current, &alternative)]
    }

    /// Returns the sum of posterior weight × point^`power` over the states up to `max_state`, as a
    /// polynomial in the noise.
    fn sum_posterior_powers(
        &self,
        pool: &Range<usize>,
        max_state: usize,
        power: usize,
    ) -> Polynomial {
        let support = &self.line.support;
        let prior_sum =
            support.sum_powers(support.truncate_pool(support.indices(), max_state), power);
        if pool.is_empty() {
            return Polynomial::new([prior_sum]);
        }
        let pool_sum = support.sum_powers(support.truncate_pool(pool.clone(), max_state), power)
            * self.message_count;
        Polynomial::new([pool_sum.clone(), prior_sum - pool_sum])
    }

    /// Returns 2 × cumulative weight − total weight at each state that the median crosses between
    /// the noise levels `endpoints`.
    fn list_median_crossings(
        &self,
        pool: &Range<usize>,
        endpoints: [&Rational; 2],
    ) -> Vec<Polynomial> {
        let medians =
            |receiver: LineReceiver| receiver.find_medians(&receiver.respond(pool.clone(), 1));
        let [a, b] = endpoints.map(|noise| self.with_receiver(noise, medians));
        let total = self.sum_posterior_powers(pool, usize::MAX, 0);
        (a[0].min(b[0])..=a[1].max(b[1]))
            .map(|max_state| {
                self.sum_posterior_powers(pool, max_state, 0).scale_by(2) - total.clone()
            })
            .collect()
    }

    /// Returns the posterior's moments about the sender's ideal, of orders below the loss exponent.
    fn compute_moments(&self, pool: &Range<usize>) -> Vec<Polynomial> {
        let (ideal, scale) = self.line.ideal(self.state).into_parts();
        let scaled =
            |power| self.sum_posterior_powers(pool, usize::MAX, power).scale_by(scale.pow(power));
        let mut moments: Vec<_> = (0..self.line.exponent as usize).map(scaled).collect();
        for lowest in 1..moments.len() {
            for power in (lowest..moments.len()).rev() {
                moments[power] =
                    moments[power].clone() - moments[power - 1].scale_by(ideal.clone());
            }
        }
        moments
    }
}

/// Returns the resultant, which is zero where posteriors with moments `a` and `b` induce one
/// action.
///
/// For the cubics of fourth-power loss it is the determinant of their Bézout matrix. Cubics that
/// always share their complex roots share the real one where their means agree.
fn compute_resultant(a: &[Polynomial], b: &[Polynomial]) -> Polynomial {
    let minor = |i: usize, j: usize| {
        let binomials = [1, 3, 3, 1];
        (&a[i] * &b[j] - &a[j] * &b[i]).scale_by(binomials[i] * binomials[j])
    };
    let means = minor(0, 1);
    if a.len() == 2 {
        return means;
    }
    let [p, q, r, s, t] =
        [minor(0, 2), minor(0, 3), minor(0, 3) + minor(1, 2), minor(1, 3), minor(2, 3)];
    let determinant =
        &means * &(&r * &t - &s * &s) - &p * &(&p * &t - &s * &q) + &q * &(&p * &s - &r * &q);
    if determinant.is_zero() { means } else { determinant }
}

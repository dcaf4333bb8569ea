//! Chooses a scheme by top-two Thompson sampling.
//!
//! The *leader* is a narrow sample of the receivers' parameters, and gets most of the signals. A
//! *challenger* is a wide sample, or the best fit under other assumptions about ties. Its optimal
//! scheme gets the share that yields a fixed amount of information on which of the two is right.

use super::GuardedThompson;
use super::evidence::{Hypothesis, PerturbedEvidence};
use super::margins::LEVEL_COUNT;
use super::planner::Plan;
use crate::numeric::random::Rng;
use crate::persuasion::online::learners::LearnerContext;
use crate::{Result, TaskContext};

/// The variance-to-mean ratios of the perturbed counts. 1 approximates the Bayesian posterior.
const LEADER_DISPERSION: f64 = 0.4;
const CHALLENGER_DISPERSION: f64 = 1.3;
/// The same ratios for the prior masses. A large one concentrates the weight on few types.
const LEADER_PRIOR_DISPERSION: f64 = 1.0;
const CHALLENGER_PRIOR_DISPERSION: f64 = 4.0;
/// This share of the challengers have the dispersion below for both. It erases small counts, which
/// may date from other receivers.
const WIDE_CHALLENGER_SHARE: f64 = 0.15;
const WIDE_DISPERSION: f64 = 24.0;
/// The information, in nats, that a test of a challenger collects before the next sample.
const TEST_INFORMATION: f64 = 0.5;
const TIE_TEST_INFORMATION: f64 = 2.0;
/// It grows by this share for each unit of the square root of the rounds until that sample, since a
/// wrong leader then costs more.
const INFORMATION_GROWTH: f64 = 0.15;
const MAX_TEST_SHARE: f64 = 0.5;
/// While the leader has exact receivers, one in this many challengers has receivers who lose ties.
const TIE_CHALLENGE_PERIOD: u64 = 4;
/// Such a challenger assumes that the receivers need the margin of one of these levels.
const CHALLENGE_LEVELS: [usize; 3] = [3, 6, 8];
/// It is tested if its log-likelihood is at most this much below the leader's.
const MAX_TEST_DEFICIT: f64 = 4.0;
/// It replaces the leader if its log-likelihood is this much higher.
const MIN_ADOPTION_SURPLUS: f64 = 10.0;
/// A level that seems better gets this many rounds, plus one for each observation at its ties.
const MIN_TRIAL_ROUND_COUNT: f64 = 16.0;
/// The first scheme after a history has no challenger, and this many fits, so that EM converges.
const BURN_IN_FIT_COUNT: usize = 20;

/// The hypotheses of one sample, besides the leader.
#[derive(Default)]
struct Alternatives {
    /// The challenger, and the information that its test should collect.
    challenger: Option<(Hypothesis, f64)>,
    /// The leader's sample fitted for another level, and the most rounds that this level may get.
    other_level: Option<(Hypothesis, f64)>,
}

impl GuardedThompson {
    /// Samples the hypotheses, and sets the plan for the next `round_count` rounds.
    pub(super) fn resample_plan(
        &mut self,
        round_count: u64,
        context: &mut LearnerContext,
    ) -> Result<()> {
        let Alternatives { challenger, other_level } = self.sample_hypotheses(round_count, context);
        let (Self { leader, planner, previous_level, .. }, LearnerContext { table, task, .. }) =
            (&mut *self, context);
        let mut find_plan = |hypothesis: &Hypothesis| {
            planner.plan_for_weights(
                &hypothesis.population.type_weights,
                hypothesis.level,
                table,
                task,
            )
        };
        let mut plan = match find_plan(leader)? {
            Some(plan) => plan,
            None => {
                leader.level = 0;
                find_plan(leader)?.expect("level 0 is available")
            }
        };
        if let Some((hypothesis, trial_count)) = other_level
            && let Some(trial) = find_plan(&hypothesis)?
            && trial.compute_value(&hypothesis) > plan.compute_value(leader)
        {
            if trial_count >= round_count as f64 {
                (*previous_level, *leader, plan) = (leader.level, hypothesis, trial);
            } else {
                *previous_level = hypothesis.level;
                plan = plan.mix_with(&trial, trial_count / round_count as f64);
            }
        }
        if let Some((challenger, information)) = challenger
            && let Some(test) = find_plan(&challenger)?
        {
            let rate = compute_test_rate(&challenger, &test, leader, &plan, table.action_count());
            if rate > 0.0 {
                let information =
                    information * (1.0 + INFORMATION_GROWTH * (round_count as f64).sqrt());
                plan = plan
                    .mix_with(&test, (information * rate / round_count as f64).min(MAX_TEST_SHARE));
            }
        }
        self.plan = plan;
        Ok(())
    }

    /// Replaces the leader by a new sample.
    fn sample_hypotheses(
        &mut self,
        round_count: u64,
        context: &mut LearnerContext,
    ) -> Alternatives {
        let Self { evidence, prior_masses, leader, .. } = self;
        let (LearnerContext { table, rng, task }, mut alternatives) =
            (context, Alternatives::default());
        let perturb = |dispersions, rng: &mut Rng| {
            evidence.perturb_counts(
                prior_masses,
                dispersions,
                round_count,
                table.action_count(),
                rng,
            )
        };
        let sample = perturb([LEADER_DISPERSION, LEADER_PRIOR_DISPERSION], rng);
        let needs_burn_in = self.plan.0.is_empty() && self.released_count > 0;
        for _ in 0..if needs_burn_in { BURN_IN_FIT_COUNT } else { 1 } {
            sample.fit_hypothesis(leader, task);
        }
        if needs_burn_in {
            return alternatives;
        }
        let mut challenger = leader.clone();
        if leader.compliance.is_some() {
            // Each of the two draws gives a uniformly random level half of the time.
            let mut draw_level =
                |default: usize| match rng.next_below(2 * LEVEL_COUNT as u64) as usize {
                    level @ ..LEVEL_COUNT => level,
                    _ => default,
                };
            let mut other = Hypothesis { level: draw_level(self.previous_level), ..leader.clone() };
            challenger.level = draw_level(leader.level);
            if other.level != leader.level {
                sample.fit_hypothesis(&mut other, task);
                let trial_count = MIN_TRIAL_ROUND_COUNT + sample.count_observations(other.level);
                alternatives.other_level = Some((other, trial_count));
            }
        } else if self.released_count > 0 && rng.next_below(TIE_CHALLENGE_PERIOD) == 0 {
            let level = CHALLENGE_LEVELS[rng.next_below(CHALLENGE_LEVELS.len() as u64) as usize];
            alternatives.challenger = challenge_ties(leader, level, &sample, task);
            return alternatives;
        }
        let dispersions = match rng.next_f64() < WIDE_CHALLENGER_SHARE {
            true => [WIDE_DISPERSION; 2],
            false => [CHALLENGER_DISPERSION, CHALLENGER_PRIOR_DISPERSION],
        };
        perturb(dispersions, rng).fit_hypothesis(&mut challenger, task);
        Alternatives { challenger: Some((challenger, TEST_INFORMATION)), ..alternatives }
    }
}

/// Fits `sample` under the assumption that half or all of the ties below `level` are lost. The fit
/// replaces `leader`, or is returned for a test, or is rejected, depending on its likelihood.
fn challenge_ties(
    leader: &mut Hypothesis,
    level: usize,
    sample: &PerturbedEvidence,
    task: &TaskContext,
) -> Option<(Hypothesis, f64)> {
    let [first, second] = [0.0, 0.5].map(|share| {
        let compliance = std::array::from_fn(|index| if index < level { share } else { 1.0 });
        let mut hypothesis = Hypothesis { compliance: Some(compliance), ..leader.clone() };
        sample.fit_population(&mut hypothesis, task);
        (sample.compute_log_likelihood(&hypothesis), Hypothesis { level, ..hypothesis })
    });
    let (log_likelihood, hypothesis) = if second.0 > first.0 { second } else { first };
    let surplus = log_likelihood - sample.compute_log_likelihood(leader);
    if surplus > MIN_ADOPTION_SURPLUS {
        *leader = hypothesis;
        return None;
    }
    (surplus > -MAX_TEST_DEFICIT)
        .then(|| (hypothesis, TIE_TEST_INFORMATION * (1.0 + surplus.max(0.0))))
}

/// The number of rounds, for each nat of information, in which `test` should replace `plan`.
fn compute_test_rate(
    challenger: &Hypothesis,
    test: &Plan,
    leader: &Hypothesis,
    plan: &Plan,
    action_count: usize,
) -> f64 {
    let value = plan.compute_value(challenger);
    let gain = test.compute_value(challenger) - value;
    let loss = (plan.compute_value(leader) - test.compute_value(leader)).max(0.0);
    if gain <= 1e-9 * value.abs() {
        return 0.0;
    }
    // Four times the squared Hellinger distance approximates the Kullback–Leibler divergence.
    let divergences = test.0.iter().map(|(posterior, probability)| {
        let [first, second] = [leader, challenger]
            .map(|hypothesis| hypothesis.predict_actions(&posterior.responses, action_count));
        let squares = first.into_iter().zip(second).map(|(p, q)| (p.sqrt() - q.sqrt()).powi(2));
        2.0 * probability * squares.sum::<f64>()
    });
    gain / (gain + loss) / divergences.sum::<f64>()
}

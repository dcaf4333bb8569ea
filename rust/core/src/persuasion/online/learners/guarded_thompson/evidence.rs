//! The observed actions, and hypotheses about the receivers that are sampled from them.
//!
//! At a posterior of margin level ℓ, a receiver best-responds with probability c(ℓ), the level's
//! *compliance*, and otherwise takes its adverse response. Exact receivers have c = 1 throughout.
//! Compliance may really differ between types, so the weights for a level ignore the ties below it.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::margins::LEVEL_COUNT;
use super::reorder_buffer::Outcome;
use crate::numeric::random::Rng;
use crate::persuasion::online::learners::change_detection::detect_change;
use crate::persuasion::online::learners::population::{
    Likelihood, Population, SetMixture, TypeSets, perturb_count,
};
use crate::persuasion::online::{
    ActionCountTable, ActionCounts, PosteriorTable, StateReader, StateWriter,
};
use crate::{Result, TaskContext, ensure};

/// A perturbed prior mass is at least this, which keeps Newton's method well conditioned.
const MIN_PRIOR_MASS: f64 = 0.01;
/// The prior pseudo-count of compliant receivers at each level, so an untried level has c = 1.
const COMPLIANCE_PRIOR_MASS: f64 = 1.0;
const BISECTION_STEP_COUNT: usize = 14;
/// Newton's method replaces EM if a step costs at most this, plus the amount below for each round
/// in which the sample is used. So every game gets it eventually, and the time per round is bounded.
const BASE_NEWTON_COST: f64 = 10000.0;
const NEWTON_COST_PER_ROUND: f64 = 20.0;
const MAX_NEWTON_TYPE_COUNT: usize = 512;

/// What the types may do at a posterior.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Responses {
    /// The best response of each type.
    pub actions: Vec<u32>,
    pub adverse_actions: Vec<u32>,
    /// The margin level, or 0 if the two lists are equal.
    pub level: usize,
}

impl Responses {
    pub fn new(actions: Vec<u32>, adverse_actions: Vec<u32>, level: usize) -> Self {
        Self { level: if actions == adverse_actions { 0 } else { level }, actions, adverse_actions }
    }
}

/// The parameters of the model of the receivers.
#[derive(Clone, Debug)]
pub struct Hypothesis {
    pub population: Population,
    /// The compliance of each level, or `None` for exact receivers.
    pub compliance: Option<[f64; LEVEL_COUNT]>,
    /// The margin level for which `population` is fitted, and at which its scheme is chosen.
    pub level: usize,
}

impl Hypothesis {
    fn get_compliance(&self, level: usize) -> f64 {
        self.compliance.as_ref().map_or(1.0, |compliance| compliance[level])
    }

    /// The probability of each of `action_count` actions, including mistakes.
    pub fn predict_actions(&self, responses: &Responses, action_count: usize) -> Vec<f64> {
        let Population { type_weights, mistake_rate } = &self.population;
        let mut probabilities = vec![mistake_rate / action_count as f64; action_count];
        let compliance = self.get_compliance(responses.level);
        let cases =
            [(&responses.actions, compliance), (&responses.adverse_actions, 1.0 - compliance)];
        for (actions, share) in cases.into_iter().filter(|&(_, share)| share > 0.0) {
            for (&action, weight) in actions.iter().zip(type_weights) {
                probabilities[action as usize] += share * (1.0 - mistake_rate) * weight;
            }
        }
        probabilities
    }
}

/// The counts of actions since the latest reset, with a row for each distinct [`Responses`].
#[derive(Clone, Debug)]
pub struct Evidence {
    /// The observations that the reorder buffer has released.
    released: ActionCountTable,
    /// Those, and the observations that it holds.
    pub received: ActionCountTable,
    pub responses: Vec<Responses>,
    /// The level of each row at which some adverse response differs from the best response.
    tie_levels: Vec<Option<usize>>,
    row_by_responses: FxHashMap<Responses, usize>,
    sets: TypeSets,
    /// For each row and action, the sets of types with that best and that adverse response.
    set_indices: Vec<[usize; 2]>,
}

/// The serialized form of [`Evidence`].
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredEvidence {
    tallies: Vec<ActionCounts>,
    /// For each row, its level and each type whose adverse response differs, with that response.
    deviations: Vec<(usize, Vec<(usize, u32)>)>,
}

impl Evidence {
    pub fn new(type_count: usize) -> Self {
        Self {
            released: ActionCountTable::default(),
            received: ActionCountTable::default(),
            responses: Vec::new(),
            tie_levels: Vec::new(),
            row_by_responses: FxHashMap::default(),
            sets: TypeSets::new(type_count),
            set_indices: Vec::new(),
        }
    }

    pub fn find_or_insert_row(&mut self, responses: Responses, table: &PosteriorTable) -> usize {
        if let Some(&row_index) = self.row_by_responses.get(&responses) {
            return row_index;
        }
        for action in 0..table.action_count() as u32 {
            let lists = [&responses.actions, &responses.adverse_actions];
            self.set_indices
                .push(lists.map(|actions| self.sets.find_or_insert_set(actions, action)));
        }
        self.received.push_row(None, responses.actions.clone(), table);
        self.row_by_responses.insert(responses.clone(), self.responses.len());
        self.tie_levels
            .push((responses.actions != responses.adverse_actions).then_some(responses.level));
        self.responses.push(responses.clone());
        self.released.push_row(None, responses.actions, table)
    }

    /// Adds the observations of `row`, which need no reordering.
    pub fn add_row(&mut self, responses: Responses, row: &ActionCounts, table: &PosteriorTable) {
        let row_index = self.find_or_insert_row(responses, table);
        for (action, (count, recent)) in row.counts.iter().zip(&row.recent_counts).enumerate() {
            self.received.rows[row_index].counts[action] += count;
            self.released.rows[row_index].counts[action] += count;
            self.released.rows[row_index].recent_counts[action] += recent;
        }
    }

    #[inline]
    pub fn record_arrival(&mut self, outcome: Outcome) {
        self.received.rows[outcome.row_index].counts[outcome.action as usize] += 1;
    }

    #[inline]
    pub fn record_release(&mut self, outcome: Outcome) {
        let row = &mut self.released.rows[outcome.row_index];
        row.counts[outcome.action as usize] += 1;
        row.recent_counts[outcome.action as usize] += 1;
    }

    pub fn released_count(&self) -> u64 {
        self.released.observation_count()
    }

    pub fn detect_change(&mut self) -> bool {
        detect_change(&mut self.released)
    }

    /// Discards the released observations. The rows keep their indices.
    pub fn clear_counts(&mut self) {
        for (released, received) in self.released.rows.iter_mut().zip(&mut self.received.rows) {
            for (count, total) in released.counts.iter_mut().zip(&mut received.counts) {
                *total -= std::mem::take(count);
            }
            released.recent_counts.fill(0);
        }
    }

    /// Draws one sample of the weighted likelihood bootstrap, for use in `round_count` rounds.
    /// `dispersions` are the variance-to-mean ratios of the counts and of the prior masses.
    pub fn perturb_counts(
        &self,
        prior_masses: &[f64],
        [count_dispersion, prior_dispersion]: [f64; 2],
        round_count: u64,
        action_count: usize,
        rng: &mut Rng,
    ) -> PerturbedEvidence<'_> {
        let entries = self.released.flat_counts().zip(&self.set_indices).enumerate();
        let terms =
            entries.filter(|(_, (count, _))| *count > 0).map(|(index, (count, &set_indices))| {
                let count = perturb_count(count as f64, count_dispersion, rng);
                (
                    self.tie_levels[index / action_count],
                    SetMixture { set_indices, share: 1.0, count },
                )
            });
        let terms = terms.collect();
        let perturb_mass =
            |&mass: &f64| perturb_count(mass, prior_dispersion, rng).max(MIN_PRIOR_MASS);
        PerturbedEvidence {
            sets: &self.sets,
            terms,
            prior_masses: prior_masses.iter().map(perturb_mass).collect(),
            max_newton_cost: BASE_NEWTON_COST + NEWTON_COST_PER_ROUND * round_count as f64,
            action_count,
        }
    }

    pub fn save_rows(&self, writer: &mut StateWriter) -> StoredEvidence {
        let list_deviations = |Responses { actions, adverse_actions, level }: &Responses| {
            let entries = adverse_actions.iter().copied().enumerate();
            (*level, entries.filter(|&(index, action)| action != actions[index]).collect())
        };
        StoredEvidence {
            tallies: self.released.encode_rows(writer),
            deviations: self.responses.iter().map(list_deviations).collect(),
        }
    }

    pub fn load_rows(
        stored: StoredEvidence,
        reader: &StateReader,
        table: &PosteriorTable,
    ) -> Result<Self> {
        let (type_count, action_count) = (table.type_count(), table.action_count());
        let rows = ActionCountTable::decode_rows(stored.tallies, reader, table)?.rows;
        let (actual, expected) = (stored.deviations.len(), rows.len());
        ensure!(actual == expected, "deviations has {actual} entries; expected {expected}");
        let mut evidence = Self::new(type_count);
        for (row, (level, deviations)) in rows.iter().zip(stored.deviations) {
            let is_valid = |&(index, action): &(usize, u32)| {
                index < type_count && (action as usize) < action_count
            };
            ensure!(
                level < LEVEL_COUNT && deviations.iter().all(is_valid),
                "deviations has [{level}, {deviations:?}]; expected a level below {LEVEL_COUNT}, \
                 types below {type_count} and actions below {action_count}"
            );
            let mut adverse_actions = row.actions.clone();
            deviations.into_iter().for_each(|(index, action)| adverse_actions[index] = action);
            evidence.add_row(
                Responses::new(row.actions.clone(), adverse_actions, level),
                row,
                table,
            );
        }
        Ok(evidence)
    }
}

/// The evidence with each count and prior mass replaced by a gamma variate.
pub struct PerturbedEvidence<'a> {
    sets: &'a TypeSets,
    /// Each observed pair of a row and an action, with the row's level if it has a tie.
    terms: Vec<(Option<usize>, SetMixture)>,
    prior_masses: Vec<f64>,
    max_newton_cost: f64,
    action_count: usize,
}

impl PerturbedEvidence<'_> {
    fn build_likelihood(&self, hypothesis: &Hypothesis) -> Likelihood<'_> {
        let (mut set_counts, mut mixtures) = (vec![0.0; self.sets.set_count()], Vec::new());
        let mut total_count = self.prior_masses.iter().sum();
        for &(level, term) in &self.terms {
            if level.is_some_and(|level| level < hypothesis.level) {
                continue;
            }
            let (share, [best, adverse]) =
                (hypothesis.get_compliance(level.unwrap_or(0)), term.set_indices);
            total_count += term.count;
            if share == 1.0 || best == adverse {
                set_counts[best] += term.count;
            } else if share == 0.0 {
                set_counts[adverse] += term.count;
            } else {
                mixtures.push(SetMixture { share, ..term });
            }
        }
        let Self { sets, ref prior_masses, action_count, .. } = *self;
        Likelihood { sets, set_counts, mixtures, prior_masses, total_count, action_count }
    }

    /// The number of observations at the ties of `level`.
    pub fn count_observations(&self, level: usize) -> f64 {
        self.terms.iter().filter(|term| term.0 == Some(level)).map(|term| term.1.count).sum()
    }

    pub fn compute_log_likelihood(&self, hypothesis: &Hypothesis) -> f64 {
        self.build_likelihood(hypothesis).evaluate(&hypothesis.population)
    }

    /// Maximizes the likelihood over the type weights and the mistake rate.
    pub fn fit_population(&self, hypothesis: &mut Hypothesis, task: &TaskContext) {
        let likelihood = self.build_likelihood(hypothesis);
        if self.prior_masses.len() <= MAX_NEWTON_TYPE_COUNT
            && likelihood.estimate_newton_cost() as f64 <= self.max_newton_cost
        {
            likelihood.maximize_by_newton(&mut hypothesis.population);
        } else {
            likelihood.maximize_by_em(&mut hypothesis.population, task);
        }
    }

    /// Maximizes the likelihood over the population, over each level's compliance by bisection on
    /// its derivative, and over the population again. The first step assumes full compliance, so
    /// that the weights, which the solver uses, explain all that they can.
    pub fn fit_hypothesis(&self, hypothesis: &mut Hypothesis, task: &TaskContext) {
        hypothesis.compliance = hypothesis.compliance.map(|_| [1.0; LEVEL_COUNT]);
        self.fit_population(hypothesis, task);
        if let Some(compliance) = &mut hypothesis.compliance {
            let mut set_weights = vec![0.0; self.sets.set_count()];
            self.sets.sum_over_members(&hypothesis.population.type_weights, &mut set_weights);
            let odds = hypothesis.population.compute_mistake_odds(self.action_count);
            let mut terms_by_level = vec![Vec::new(); LEVEL_COUNT];
            for &(level, SetMixture { set_indices, count, .. }) in &self.terms {
                let [best, adverse] = set_indices.map(|index| set_weights[index].max(0.0) + odds);
                terms_by_level[level.unwrap_or(0)]
                    .extend((best != adverse).then_some((count, best, adverse)));
            }
            for (share, terms) in compliance.iter_mut().zip(terms_by_level) {
                let is_increasing = |share: f64| {
                    let slopes = terms.iter().map(|(count, best, adverse)| {
                        count * (best - adverse) / (share * best + (1.0 - share) * adverse)
                    });
                    slopes.sum::<f64>() + COMPLIANCE_PRIOR_MASS / share >= 0.0
                };
                let (mut low, mut high) = (0.0, 1.0);
                for _ in 0..if is_increasing(1.0) { 0 } else { BISECTION_STEP_COUNT } {
                    let middle = 0.5 * (low + high);
                    if is_increasing(middle) { low = middle } else { high = middle }
                }
                *share = high;
            }
            if compliance[hypothesis.level..].iter().any(|&share| share < 1.0) {
                self.fit_population(hypothesis, task);
            }
        }
    }
}

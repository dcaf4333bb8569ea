//! A barycentric spanner (Awerbuch and Kleinberg) of the type indicators that actions reveal.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::planner::ExplorationPlanner;
use crate::numeric::math::{add_scaled, dot};
use crate::persuasion::online::{Commitment, PosteriorTable};
use crate::{Error, Result, TaskContext};

/// The spanner and its users hold dense matrices with a row and a column for each type.
pub const MAX_TYPE_COUNT: usize = 1024;
/// Indicators have entries 0 and 1, so a smaller coefficient or residual is rounding error.
const ZERO_TOLERANCE: f64 = 1e-9;

/// A posterior and an action. Observing the pair shows that the action is the type's best response.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// The index of the posterior.
    pub posterior: u32,
    /// The action.
    pub action: u32,
    /// The probability with which the probe's exploration scheme induces `posterior`.
    pub reach: f64,
    /// Whether that scheme has a ruinous posterior, because no safe scheme was found.
    pub is_ruinous: bool,
}

/// A basis for the probes whose reach is at least a threshold.
///
/// Each such probe's indicator times its reach is a linear combination of the basis indicators
/// times their reaches, with coefficients in [−1, 1].
#[derive(Clone, Debug, Default)]
pub struct Spanner {
    /// The basis probes, at most one for each type.
    pub probes: Vec<Probe>,
    /// For each probe and type, 1 if the probe's action is the type's best response, else 0.
    pub indicators: Vec<Vec<f64>>,
    /// The dual basis. Its dot products with a vector are that vector's coefficients.
    pub duals: Vec<Vec<f64>>,
    /// The posteriors whose payoffs the probes do not determine. All are below the threshold.
    pub hidden_posteriors: Vec<u32>,
    /// The exploration scheme of each probe. Its first signal induces the probe's posterior.
    pub schemes: Vec<Arc<Commitment>>,
    /// For each posterior, whether it pays far less against some type than the optimal schemes do.
    pub is_ruinous: Vec<bool>,
    /// The range of the payoffs at the posteriors that are not ruinous, or 1 if none is ruinous.
    pub safe_payoff_range: f64,
}

impl Spanner {
    /// Selects probes with reach at least `threshold`, preferring safe ones and then large reach.
    pub fn new(table: &PosteriorTable, threshold: f64, task: &TaskContext) -> Result<Self> {
        if table.type_count() > MAX_TYPE_COUNT {
            return Err(Error::Limit(format!(
                "the game has {} types, and LinearBandit and BlockExploration support at most \
                 {MAX_TYPE_COUNT}; merge similar types, or use Thompson",
                table.type_count()
            )));
        }
        let (eligible, excluded): (Vec<u32>, Vec<u32>) = table
            .inducible_posteriors()
            .partition(|&posterior| table.reach(posterior) >= threshold);
        let mut planner = ExplorationPlanner::new(table, task)?;
        let candidates = list_distinct_probes(table, &eligible, &mut planner, task)?;
        let mut spanner = Self::default();
        while spanner.improve_basis(table, &candidates, task)? {}
        for posterior in excluded {
            task.check_cancelled()?;
            let is_outside_span = |action| {
                let indicator = compute_indicator(table, posterior, action);
                let coefficients = spanner.compute_coefficients(&indicator);
                spanner.compute_residual(&indicator, &coefficients).is_some()
            };
            if list_distinct_actions(table, posterior).into_iter().any(is_outside_span) {
                spanner.hidden_posteriors.push(posterior);
            }
        }
        for (probe_index, probe) in spanner.probes.iter().enumerate() {
            let mut scheme =
                Commitment::new(table, planner.plan_scheme(probe.posterior, task)?.signals);
            scheme.probe_index = Some(probe_index);
            spanner.schemes.push(Arc::new(scheme));
        }
        Ok(Self {
            is_ruinous: planner.is_ruinous,
            safe_payoff_range: planner.safe_payoff_range,
            ..spanner
        })
    }

    /// Adds each candidate that increases the rank, and swaps in each that increases the
    /// determinant. Returns whether the basis changed.
    fn improve_basis(
        &mut self,
        table: &PosteriorTable,
        candidates: &[Probe],
        task: &TaskContext,
    ) -> Result<bool> {
        let mut has_changed = false;
        for &candidate in candidates {
            task.check_cancelled()?;
            let indicator = compute_indicator(table, candidate.posterior, candidate.action);
            let coefficients = self.compute_coefficients(&indicator);
            let determinant_ratio = |index: usize| {
                coefficients[index].abs() * candidate.reach / self.probes[index].reach
            };
            let leaving_index = (0..self.probes.len())
                .filter(|&index| self.probes[index].is_ruinous || !candidate.is_ruinous)
                .max_by(|&a, &b| determinant_ratio(a).total_cmp(&determinant_ratio(b)))
                .filter(|&index| determinant_ratio(index) > 1.0 + ZERO_TOLERANCE);
            let (index, direction) =
                if let Some(residual) = self.compute_residual(&indicator, &coefficients) {
                    self.probes.push(candidate);
                    self.indicators.push(Vec::new());
                    self.duals.push(Vec::new());
                    (self.probes.len() - 1, residual)
                } else if let Some(index) = leaving_index {
                    (index, self.duals[index].clone())
                } else {
                    continue;
                };
            let pivot = dot(&direction, &indicator);
            let new_dual: Vec<f64> = direction.iter().map(|value| value / pivot).collect();
            for (dual, coefficient) in self.duals.iter_mut().zip(coefficients) {
                if coefficient != 0.0 {
                    add_scaled(dual, -coefficient, &new_dual);
                }
            }
            self.probes[index] = candidate;
            self.indicators[index] = indicator;
            self.duals[index] = new_dual;
            has_changed = true;
        }
        Ok(has_changed)
    }

    /// The dot product of each dual with `indicator`. Four sums advance together to hide latency.
    fn compute_coefficients(&self, indicator: &[f64]) -> Vec<f64> {
        let members: Vec<_> =
            (0..indicator.len()).filter(|&index| indicator[index] != 0.0).collect();
        let sum_members = |duals: &[Vec<f64>]| {
            let rows: [_; 4] =
                std::array::from_fn(|lane| &duals[lane % duals.len()][..indicator.len()]);
            let add_member = |sums: [f64; 4], &index: &usize| {
                std::array::from_fn(|lane| sums[lane] + rows[lane][index])
            };
            members.iter().fold([0.0; 4], add_member)
        };
        let products = self.duals.chunks(4).flat_map(sum_members).take(self.duals.len());
        products.map(|value| if value.abs() < ZERO_TOLERANCE { 0.0 } else { value }).collect()
    }

    /// The component of `vector` orthogonal to the span, or `None` if it is zero.
    fn compute_residual(&self, vector: &[f64], coefficients: &[f64]) -> Option<Vec<f64>> {
        if self.probes.len() == vector.len() {
            return None;
        }
        let mut vector = vector.to_vec();
        for (indicator, &coefficient) in self.indicators.iter().zip(coefficients) {
            if coefficient != 0.0 {
                add_scaled(&mut vector, -coefficient, indicator);
            }
        }
        (dot(&vector, &vector) > ZERO_TOLERANCE).then_some(vector)
    }
}

/// For each type, 1 if its best response at `posterior` is `action`, else 0.
fn compute_indicator(table: &PosteriorTable, posterior: u32, action: u32) -> Vec<f64> {
    table.actions(posterior).iter().map(|&response| f64::from(response == action)).collect()
}

/// The actions that are some type's best response at `posterior`, in ascending order.
fn list_distinct_actions(table: &PosteriorTable, posterior: u32) -> SmallVec<u32, 32> {
    let mut actions: SmallVec<u32, 32> = table.actions(posterior).into();
    actions.sort_unstable();
    actions.dedup();
    actions
}

/// The preferred probe for each distinct indicator among `posteriors`, in order of preference.
fn list_distinct_probes(
    table: &PosteriorTable,
    posteriors: &[u32],
    planner: &mut ExplorationPlanner,
    task: &TaskContext,
) -> Result<Vec<Probe>> {
    let create_template = |&posterior: &u32| {
        let scheme = planner.plan_scheme(posterior, task)?;
        let reach = scheme.signals[0].probability;
        Ok(Probe { posterior, action: 0, reach, is_ruinous: scheme.is_ruinous })
    };
    let mut templates: Vec<Probe> =
        posteriors.iter().map(create_template).collect::<Result<_>>()?;
    templates.sort_by(|a, b| a.is_ruinous.cmp(&b.is_ruinous).then(b.reach.total_cmp(&a.reach)));
    let (mut seen_bitsets, mut probes) = (FxHashSet::default(), Vec::new());
    for template in templates {
        task.check_cancelled()?;
        for action in list_distinct_actions(table, template.posterior) {
            if seen_bitsets.insert(pack_indicator(table.actions(template.posterior), action)) {
                probes.push(Probe { action, ..template });
            }
        }
    }
    Ok(probes)
}

/// The bitset in which bit i is set if `responses[i]` is `action`.
pub fn pack_indicator(responses: &[u32], action: u32) -> SmallVec<u64, 2> {
    let pack_word = |chunk: &[u32]| {
        chunk.iter().rev().fold(0, |word, &response| word << 1 | u64::from(response == action))
    };
    responses.chunks(64).map(pack_word).collect()
}

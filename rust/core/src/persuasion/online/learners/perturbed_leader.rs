//! Follow the perturbed leader and follow the lazy leader (Kalai and Vempala), with an LP oracle.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{FullFeedbackLearner, Learner, LearnerContext, UpdateBounds};
use crate::Result;
use crate::numeric::math::add_scaled;
use crate::numeric::random::Rng;
use crate::persuasion::online::checkpoint::{
    MAX_MAGNITUDE, TOTAL_RANGE, deserialize_state, validate_number, validate_row,
};
use crate::persuasion::online::oracle::SchemeOracle;
use crate::persuasion::online::{Commitment, PosteriorTable, StateReader, StateWriter};

/// Commits to the optimal scheme for `type_totals` plus uniform noise on [0, `noise_width`).
///
/// The lazy variant instead rounds the totals up to a grid with a random offset. The distribution
/// is the same, and the LP is re-solved only when a total crosses a grid line.
#[derive(Clone, Debug)]
pub struct PerturbedLeader {
    is_lazy: bool,
    oracle: SchemeOracle,
    /// The sum of the observed frequencies of each type.
    type_totals: Vec<f64>,
    /// 1 plus the sum over the updates of the squared 1-norm of the frequencies.
    squared_norm_total: f64,
    noise_width: f64,
    /// One value for each type. Empty until it is sampled for the current `noise_width`.
    noise: Vec<f64>,
    perturbed_totals: Vec<f64>,
    /// Whether `perturbed_totals`, and hence the scheme, is known to be up to date.
    is_scheme_current: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PerturbedLeaderState {
    type_totals: Vec<f64>,
    #[serde(rename = "squares")]
    squared_norm_total: f64,
    noise: Vec<f64>,
    #[serde(rename = "leading_posteriors")]
    basis: Vec<u32>,
}

impl PerturbedLeader {
    pub fn new(is_lazy: bool, table: &PosteriorTable) -> Self {
        Self {
            is_lazy,
            oracle: SchemeOracle::new(table),
            type_totals: vec![0.0; table.type_count()],
            squared_norm_total: 1.0,
            noise_width: 1.0,
            noise: Vec::new(),
            perturbed_totals: vec![0.0; table.type_count()],
            is_scheme_current: false,
        }
    }

    /// Adds the `squared_norm` of an update, and doubles `noise_width` until it is at least
    /// √(`squared_norm_total` / type count).
    fn update_noise_width(&mut self, squared_norm: f64) {
        self.squared_norm_total += squared_norm;
        let type_count = self.type_totals.len() as f64;
        while self.noise_width * self.noise_width * type_count < self.squared_norm_total {
            self.noise_width *= 2.0;
            self.is_scheme_current = false;
            self.noise.clear();
        }
    }
}

impl Learner for PerturbedLeader {
    fn commit_scheme(
        &mut self,
        scheme: &mut Arc<Commitment>,
        context: &mut LearnerContext,
    ) -> Result<()> {
        if std::mem::replace(&mut self.is_scheme_current, self.is_lazy) {
            return Ok(());
        }
        let width = self.noise_width;
        if !self.is_lazy || self.noise.is_empty() {
            self.noise.clear();
            self.noise.extend(self.type_totals.iter().map(|_| width * context.rng.next_f64()));
        }
        let inputs = self.type_totals.iter().zip(&self.noise);
        for (perturbed, (&total, noise)) in self.perturbed_totals.iter_mut().zip(inputs) {
            *perturbed =
                noise + if self.is_lazy { ((total - noise) / width).ceil() * width } else { total };
        }
        self.oracle.set_type_weights(&self.perturbed_totals, context.task);
        if self.oracle.maximize_objective(context.task)? || scheme.signals.is_empty() {
            Arc::make_mut(scheme).set_signals(context.table, self.oracle.signals());
        }
        Ok(())
    }

    fn save_state(&self, writer: &mut StateWriter) -> Value {
        json!(PerturbedLeaderState {
            type_totals: self.type_totals.clone(),
            squared_norm_total: self.squared_norm_total,
            noise: self.noise.clone(),
            basis: writer.encode_posteriors(self.oracle.basis()),
        })
    }

    fn load_state(
        &mut self,
        state: Value,
        reader: &StateReader,
        context: &mut LearnerContext,
    ) -> Result<()> {
        let PerturbedLeaderState { type_totals, squared_norm_total, noise, basis } =
            deserialize_state(state)?;
        let type_count = context.table.type_count();
        validate_row("type_totals", &type_totals, type_count, TOTAL_RANGE)?;
        validate_number("squares", squared_norm_total, 1.0..=MAX_MAGNITUDE)?;
        (self.type_totals, self.squared_norm_total) = (type_totals, squared_norm_total);
        self.update_noise_width(0.0);
        if !noise.is_empty() {
            validate_row("noise", &noise, type_count, 0.0..=self.noise_width)?;
        }
        self.noise = noise;
        self.oracle.set_basis(reader.decode_posteriors(&basis)?);
        Ok(())
    }
}

impl FullFeedbackLearner for PerturbedLeader {
    fn clone_for_run(&self, _: &mut Rng) -> Result<Box<dyn FullFeedbackLearner>> {
        Ok(Box::new(self.clone()))
    }

    fn observe_type(&mut self, type_index: usize, _: &mut LearnerContext) -> Result<()> {
        self.type_totals[type_index] += 1.0;
        self.is_scheme_current &= self.type_totals[type_index] <= self.perturbed_totals[type_index];
        self.update_noise_width(1.0);
        Ok(())
    }

    fn observe_frequencies(&mut self, frequencies: &[f64], _: &mut LearnerContext) -> Result<()> {
        self.is_scheme_current = false;
        add_scaled(&mut self.type_totals, 1.0, frequencies);
        let norm: f64 = frequencies.iter().map(|frequency| frequency.abs()).sum();
        self.update_noise_width(norm * norm);
        Ok(())
    }

    fn compute_regret_bound(&self, update_count: u64, bounds: &UpdateBounds) -> Option<f64> {
        let type_count = self.type_totals.len() as f64;
        let squared_norm_total = 1.0 + update_count as f64 * bounds.rms_norm * bounds.rms_norm;
        Some(
            type_count
                + (3.0 + std::f64::consts::SQRT_2) * (type_count * squared_norm_total).sqrt(),
        )
    }

    fn log_scheme_count(&self) -> Option<f64> {
        None
    }
}

//! Schemes as lists of exact posteriors, and the optimal scheme at each margin level.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::evidence::{Hypothesis, Responses};
use super::margins::{LEVEL_COUNT, MarginGames};
use crate::numeric::exact::{IBig, clear_denominators, normalise_to_floats};
use crate::numeric::math::{add_scaled, dot};
use crate::persuasion::Response;
use crate::persuasion::online::solver::{
    Effort, Objective, SchemeSolver, StoredColumns, find_cell_mass,
};
use crate::persuasion::online::{Commitment, PosteriorTable};
use crate::{Error, Result, TaskContext, ensure};

/// The cache of posteriors is cleared when it exceeds this size.
const MAX_CACHE_SIZE: usize = 4096;

/// A belief with everything that the learner derives from it.
#[derive(Debug)]
pub struct Posterior {
    mass: Vec<IBig>,
    belief: Vec<f64>,
    pub responses: Responses,
    /// The sender's rescaled payoff from each action.
    payoffs: Vec<f64>,
}

impl Posterior {
    fn new(
        mass: Vec<IBig>,
        level: usize,
        margins: &MarginGames,
        table: &PosteriorTable,
    ) -> Arc<Self> {
        let belief = normalise_to_floats(&mass);
        let actions = Response::Exact.select_actions(&table.game, &mass);
        let actions: Vec<u32> = actions.into_iter().map(|action| action as u32).collect();
        let adverse_actions = margins.select_adverse_actions(&table.game, &belief, &actions, level);
        Arc::new(Self {
            responses: Responses::new(actions, adverse_actions, level),
            payoffs: (0..table.action_count())
                .map(|action| dot(&belief, table.action_payoffs(action)))
                .collect(),
            mass,
            belief,
        })
    }
}

/// Distinct posteriors with their probabilities.
#[derive(Clone, Debug, Default)]
pub struct Plan(pub Vec<(Arc<Posterior>, f64)>);

impl Plan {
    /// Mixes in `other` with the weight `share`. Its signals come first.
    pub fn mix_with(&self, other: &Self, share: f64) -> Self {
        let mut mixture = Self::default();
        for (plan, factor) in [(other, share), (self, 1.0 - share)] {
            for (posterior, probability) in &plan.0 {
                mixture.add_signal(posterior, factor * probability);
            }
        }
        mixture
    }

    fn add_signal(&mut self, posterior: &Arc<Posterior>, probability: f64) {
        match self.0.iter_mut().find(|(other, _)| other.mass == posterior.mass) {
            Some((_, total)) => *total += probability,
            None => self.0.push((posterior.clone(), probability)),
        }
    }

    /// The rescaled expected payoff under `hypothesis`.
    pub fn compute_value(&self, hypothesis: &Hypothesis) -> f64 {
        let terms = self.0.iter().map(|(posterior, probability)| {
            let Posterior { responses, payoffs, .. } = &**posterior;
            probability * dot(&hypothesis.predict_actions(responses, payoffs.len()), payoffs)
        });
        terms.sum()
    }

    /// The rescaled expected payoff against each type, if it best-responds.
    pub fn compute_type_payoffs(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.0[0].0.responses.actions.len()];
        for (posterior, probability) in &self.0 {
            for (total, &action) in totals.iter_mut().zip(&posterior.responses.actions) {
                *total += probability * posterior.payoffs[action as usize];
            }
        }
        totals
    }

    /// The most that the scheme loses against a type, relative to the best action in every state.
    pub fn compute_max_loss(&self) -> f64 {
        -self.compute_type_payoffs().into_iter().fold(0.0, f64::min)
    }

    pub fn to_commitment(&self, table: &PosteriorTable) -> Commitment {
        let posteriors = || self.0.iter().map(|(posterior, _)| posterior);
        let posterior_table = table.with_posteriors(
            posteriors().flat_map(|posterior| &posterior.belief).copied().collect(),
            posteriors().flat_map(|posterior| &posterior.responses.actions).copied().collect(),
        );
        Commitment::from_custom_posteriors(
            posterior_table,
            posteriors().map(|posterior| posterior.mass.clone()).collect(),
            posteriors().map(|posterior| posterior.responses.level).collect(),
            self.0.iter().map(|&(_, probability)| probability),
        )
    }
}

/// The solvers of one run.
#[derive(Clone, Debug)]
pub struct Planner {
    pub margins: Arc<MarginGames>,
    /// A signal for each state, with its prior probability.
    point_masses: Plan,
    /// The scheme that reveals nothing.
    pub no_information: Plan,
    /// The loss beyond which a scheme is ruinous, in rescaled payoffs.
    pub max_safe_loss: f64,
    /// A lower bound, over all types, on the rescaled gain from persuasion.
    pub min_gain: f64,
    /// By level, once it has been used.
    solvers: Vec<Option<SchemeSolver>>,
    /// By level and the solver's key.
    posterior_cache: FxHashMap<(usize, u64), Arc<Posterior>>,
    probe_cache: FxHashMap<usize, Option<Plan>>,
}

impl Planner {
    /// A loss is ruinous if it exceeds that of the best scheme for uniform weights by this factor.
    const MAX_LOSS_RATIO: f64 = 8.0;

    pub fn new(table: &PosteriorTable, task: &TaskContext) -> Result<Self> {
        let mut solver = SchemeSolver::new(table);
        let uniform = vec![1.0; table.type_count()];
        solver.maximize(Objective::TypeWeights(&uniform), Effort::Bounded, table, task)?;
        let payoffs: Vec<f64> =
            (0..uniform.len()).map(|index| solver.compute_type_payoff(index, table)).collect();
        let losses = table.list_possible_payoffs().map(|payoff| -payoff).filter(|&loss| loss > 0.0);
        let (min_loss, max_loss) = losses
            .fold((f64::MAX, f64::MIN_POSITIVE), |(min, max), loss| (loss.min(min), loss.max(max)));
        let reference_loss = -payoffs.iter().copied().fold(0.0, f64::min);
        let max_safe_loss = (Self::MAX_LOSS_RATIO * reference_loss).max(min_loss).min(max_loss);
        let margins = MarginGames::new(table, max_safe_loss);
        let create_posterior = |mass| Posterior::new(mass, 0, &margins, table);
        let point_masses = (0..)
            .zip(table.prior())
            .map(|(state, &prior)| (create_posterior(table.compute_mass(state)), prior));
        let point_masses = Plan(point_masses.collect());
        let no_information =
            Plan(vec![(create_posterior(clear_denominators(table.game.prior()).0), 1.0)]);
        let baseline = no_information.compute_type_payoffs();
        let compute_min_gain = |payoffs: &[f64]| {
            payoffs
                .iter()
                .zip(&baseline)
                .map(|(payoff, baseline)| payoff - baseline)
                .fold(f64::MAX, f64::min)
        };
        let mut solvers = vec![None; LEVEL_COUNT];
        solvers[0] = Some(solver);
        Ok(Self {
            min_gain: compute_min_gain(&payoffs)
                .max(compute_min_gain(&point_masses.compute_type_payoffs())),
            margins: Arc::new(margins),
            point_masses,
            no_information,
            max_safe_loss,
            solvers,
            posterior_cache: FxHashMap::default(),
            probe_cache: FxHashMap::default(),
        })
    }

    /// The best scheme of `level` for `type_weights`, or `None` if that level is unavailable.
    pub fn plan_for_weights(
        &mut self,
        type_weights: &[f64],
        level: usize,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<Option<Plan>> {
        let Some(level_table) = self.margins.get_or_build_table(level, table, task)? else {
            return Ok(None);
        };
        let solver = self.solvers[level].get_or_insert_with(|| SchemeSolver::new(level_table));
        solver.maximize(
            Objective::TypeWeights(type_weights),
            Effort::Bounded,
            level_table,
            task,
        )?;
        if self.posterior_cache.len() > MAX_CACHE_SIZE {
            self.posterior_cache.clear();
        }
        let mut plan = Plan::default();
        for (key, probability) in solver.list_signals() {
            let point_mass = self.point_masses.0.get(key as usize).map(|(posterior, _)| posterior);
            let posterior = match point_mass.or_else(|| self.posterior_cache.get(&(level, key))) {
                Some(posterior) => posterior.clone(),
                None => {
                    let mass = solver.compute_mass(key, level_table, task)?;
                    let posterior = Posterior::new(mass, level, &self.margins, table);
                    self.posterior_cache.insert((level, key), posterior.clone());
                    posterior
                }
            };
            plan.add_signal(&posterior, probability);
        }
        Ok(Some(plan))
    }

    /// The value and the optimal scheme of level 0 for `objective`. It changes no solver.
    pub fn plan_for_objective(
        &self,
        objective: Objective,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<(f64, Plan)> {
        let mut solver = self.solvers[0].clone().expect("level 0 always has a solver");
        let (value, mut plan) =
            (solver.maximize(objective, Effort::Optimal, table, task)?, Plan::default());
        for (key, probability) in solver.list_signals() {
            let mass = solver.compute_mass(key, table, task)?;
            plan.add_signal(&Posterior::new(mass, 0, &self.margins, table), probability);
        }
        Ok((value, plan))
    }

    /// The scheme whose first signal induces a belief in `cell` as often as possible, and which
    /// otherwise reveals the state. `None` if no scheme induces the cell's actions.
    pub fn plan_probe(
        &mut self,
        cell: usize,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<Option<Plan>> {
        if let Some(plan) = self.probe_cache.get(&cell) {
            return Ok(plan.clone());
        }
        let plan = find_cell_mass(cell, table, task)?.map(|mass| {
            let posterior = Posterior::new(mass, 0, &self.margins, table);
            let reach = table.compute_reach(&posterior.belief);
            let mut remainders = table.prior().to_vec();
            add_scaled(&mut remainders, -reach, &posterior.belief);
            let mut plan = Plan(vec![(posterior, reach)]);
            for ((point_mass, prior), remainder) in self.point_masses.0.iter().zip(remainders) {
                if remainder > prior * 4.0 * f64::EPSILON {
                    plan.add_signal(point_mass, remainder);
                }
            }
            plan
        });
        if self.probe_cache.len() < MAX_CACHE_SIZE {
            self.probe_cache.insert(cell, plan.clone());
        }
        Ok(plan)
    }

    /// The inverse of [`Plan::to_commitment`].
    pub fn convert_commitment(&self, scheme: &Commitment, table: &PosteriorTable) -> Result<Plan> {
        let custom = (scheme.custom_posteriors.as_ref()).ok_or_else(|| {
            Error::Invalid("plan has no masses; expected one for each signal".into())
        })?;
        let mut plan = Plan::default();
        for ((mass, &level), signal) in
            custom.masses.iter().zip(&custom.margin_levels).zip(&scheme.signals)
        {
            ensure!(
                level < LEVEL_COUNT,
                "plan has level {level}; expected one below {LEVEL_COUNT}"
            );
            plan.add_signal(
                &Posterior::new(mass.clone(), level, &self.margins, table),
                signal.probability,
            );
        }
        Ok(plan)
    }

    pub fn save_solvers(&self) -> Vec<Option<StoredColumns>> {
        self.solvers.iter().map(|solver| solver.as_ref().map(SchemeSolver::save_columns)).collect()
    }

    pub fn load_solvers(
        &mut self,
        stored: Vec<Option<StoredColumns>>,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<()> {
        ensure!(
            stored.len() == LEVEL_COUNT,
            "solvers has {} entries; expected {LEVEL_COUNT}",
            stored.len()
        );
        self.posterior_cache.clear();
        for (level, columns) in stored.into_iter().enumerate() {
            if let Some(columns) = columns
                && let Some(table) = self.margins.get_or_build_table(level, table, task)?
            {
                self.solvers[level]
                    .insert(SchemeSolver::new(table))
                    .load_columns(columns, table)?;
            }
        }
        Ok(())
    }
}

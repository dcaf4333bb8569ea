//! The optimal scheme against logit receivers, with a proved optimality gap.
//!
//! The value is the concave envelope of a smooth payoff at the prior, approximated by column
//! generation. A master linear program over the posteriors found so far gives a scheme and duals.
//! Branch and bound then finds beliefs with positive reduced cost, and an upper bound on it. The
//! duals plus that bound are a *majorant*: a linear function above the payoff at every belief, which
//! bounds every scheme. With over three states, gradient ascent and a relaxation also contribute.

mod ascent;
mod bound;
mod envelope;
mod payoff;
mod relaxation;
mod search;

use rayon::prelude::*;

use super::model::Model;
use super::problem::Problem;
use super::signal_set::SignalSet;
use super::solution::Solution;
use crate::numeric::exact::{IBig, to_float};
use crate::numeric::math::dot;
use crate::numeric::random::Rng;
use crate::persuasion::Response;
use crate::{Error, Rational, Result, TaskContext};
use envelope::{Envelope, FRACTION_BITS, to_fixed_point};

/// The fractional bits to which the signal probabilities from gradient ascent are rounded.
const PROBABILITY_BITS: usize = 36;
/// The budget of branch and bound, in multiplications. It is multiplied by thirty while the gap
/// exceeds the documented one for two or three states.
const OPERATION_BUDGET: usize = 200_000_000;
/// With more states, branch and bound could not bisect every edge even once within its budget.
const MAX_SEARCH_STATES: usize = 12;
/// A scheme may have a signal for each state, so its size is quadratic in this.
const MAX_STATES: usize = 2000;
const MAX_ITERATIONS: usize = 300;
/// The default limit on the posteriors that are enumerated for an initial scheme.
const MAX_INITIAL_POSTERIORS: usize = 200_000;

/// The optimal scheme for a model whose response is [`Response::Logit`] with `precision`.
pub(super) fn solve_model(
    model: &Model,
    precision: &Rational,
    task: &TaskContext,
) -> Result<Solution> {
    let state_count = model.game.state_count();
    if state_count > MAX_STATES {
        return Err(Error::Limit(format!(
            "the game has {state_count} states, and the limit against logit receivers is \
             {MAX_STATES}; merge states, or use an approximate receiver"
        )));
    }
    let mut envelope = Envelope::new(model, precision, task);
    if envelope.support.len() > 3 {
        envelope.ascend_from_initial_schemes()?;
    }
    if envelope.support.len() <= MAX_SEARCH_STATES {
        envelope.generate_columns()?;
    }
    if envelope.support.len() > 3 {
        envelope.ascend_from_incumbent()?;
        envelope.bound_by_relaxation()?;
    }
    envelope.into_solution()
}

impl Envelope<'_> {
    /// Adds posteriors and lowers the majorant until the gap is small or the budget is exhausted.
    fn generate_columns(&mut self) -> Result<()> {
        let (Model { game, objective, .. }, state_count) = (self.model, self.support.len());
        let range = to_float(&(&objective.unit * &objective.magnitude_bound));
        let (target_gap, documented_gap) = match state_count {
            ..=2 => ((4e-7 / range).clamp(1e-13, 1e-10), (4e-7 / range).clamp(1e-13, 4e-5)),
            3 => (1e-7, 4e-5),
            _ => (1e-7, f64::MAX),
        };
        let node_cost =
            (game.type_count() * game.action_count() + 4) * state_count * (state_count + 8);
        let mut node_count = 0;
        for _ in 0..MAX_ITERATIONS {
            let (optimum, payoff) = self.solve_master()?;
            let duals = self.normalize_duals(&optimum);
            let gap = (self.upper_bound() - dot(&duals, &self.prior)).min(2.0);
            let total_nodes =
                OPERATION_BUDGET / node_cost * if gap > documented_gap { 30 } else { 1 };
            let max_nodes = total_nodes.saturating_sub(node_count);
            if gap <= target_gap || (max_nodes == 0 && self.majorant.is_some()) {
                break;
            }
            let posteriors: Vec<_> =
                self.extract_joint(&optimum).iter().map(|mass| self.to_belief(mass)).collect();
            let result = search::maximize_reduced_cost(
                &payoff,
                &duals,
                &posteriors,
                gap / 4.0,
                max_nodes,
                self.task,
            )?;
            node_count += result.node_count;
            self.update_majorant(
                duals.iter().map(|dual| dual + result.upper_bound).collect(),
                optimum,
            );
            let previous_count = self.column_signals.len();
            for belief in result.improving_beliefs {
                let mass = belief.iter().map(|&entry| to_fixed_point(entry, FRACTION_BITS));
                self.add_column(vec![self.expand_to_all_states(mass)]);
            }
            if self.column_signals.len() == previous_count && result.upper_bound > gap / 2.0 {
                break;
            }
        }
        Ok(())
    }

    /// Runs gradient ascent from four random schemes, and from the optimal scheme for exact
    /// receivers if that is within the limits.
    fn ascend_from_initial_schemes(&mut self) -> Result<()> {
        let (game, state_count) = (self.model.game, self.support.len());
        let limit = self.model.problem.limit.or(Some(MAX_INITIAL_POSTERIORS));
        let exact = Problem { response: Response::Exact, limit, ..self.model.problem.clone() };
        let mut initial_tables = match SignalSet::new(game, &exact, self.task) {
            Err(Error::Limit(_)) => Vec::new(),
            signal_set => {
                let solution = signal_set?.solve_model(&Model::new(game, &exact), self.task)?;
                let joint = solution.expect("a problem without floors is feasible").joint;
                self.add_scheme(joint.clone());
                vec![self.to_signal_table(&joint)]
            }
        };
        let mut rng = Rng::new(0, 0, 0);
        let signal_count = (2 * state_count).min(2 * game.action_count() + 8);
        let mut draw_row =
            || (0..signal_count).map(|_| (1 + rng.next_below(1000)) as f64 / 1000.0).collect();
        initial_tables.extend((0..4).map(|_| (0..state_count).map(|_| draw_row()).collect()));
        self.add_local_optima(initial_tables, true)
    }

    /// Runs gradient ascent from the master's solution. The robust goal needs more repetitions,
    /// because its weights on types change after each.
    fn ascend_from_incumbent(&mut self) -> Result<()> {
        let repetition_count = if self.model.is_robust() { 6 } else { 2 };
        (0..repetition_count).try_for_each(|repetition| {
            let table = self.to_signal_table(&self.extract_joint(&self.solve_master()?.0));
            self.add_local_optima(vec![table], repetition == 0)
        })
    }

    /// Runs [`ascent::optimize_scheme`] from each of `initial_tables`, and adds the results, rounded
    /// so that their masses sum exactly to the prior.
    fn add_local_optima(
        &mut self,
        initial_tables: Vec<Vec<Vec<f64>>>,
        is_annealed: bool,
    ) -> Result<()> {
        let ((_, payoff), prior, task) = (self.solve_master()?, &self.prior, self.task);
        let tables = (initial_tables.into_par_iter())
            .map(|table| ascent::optimize_scheme(&payoff, prior, table, is_annealed, task));
        for table in tables.collect::<Result<Vec<_>>>()? {
            let round_row = |row: &Vec<f64>| {
                let mut rounded: Vec<_> =
                    row.iter().map(|&entry| to_fixed_point(entry, PROBABILITY_BITS)).collect();
                let remainder = (IBig::ONE << PROBABILITY_BITS) - rounded.iter().sum::<IBig>();
                *rounded.iter_mut().max().expect("a scheme has at least one signal") += remainder;
                rounded
            };
            let rounded: Vec<_> = table.iter().map(round_row).collect();
            let joint = (0..table[0].len()).map(|signal| {
                let rows = rounded.iter().zip(&self.support);
                self.expand_to_all_states(
                    rows.map(|(row, &state)| &row[signal] * &self.model.prior[state]),
                )
            });
            self.add_scheme(joint.collect());
        }
        Ok(())
    }

    /// Offers the majorant from [`relaxation`], or else the maximum reward in each state.
    fn bound_by_relaxation(&mut self) -> Result<()> {
        let (optimum, payoff) = self.solve_master()?;
        let bound_state = |state: usize| {
            let tables = payoff.rewards.chunks(payoff.action_count * payoff.state_count);
            let maxima = tables.map(|table| {
                table[state..].iter().step_by(payoff.state_count).fold(f64::MIN, |a, b| b.max(a))
            });
            maxima.sum::<f64>() + 1e-12
        };
        let majorant = relaxation::compute_majorant(self, &payoff)?
            .unwrap_or_else(|| (0..payoff.state_count).map(bound_state).collect());
        self.update_majorant(majorant, optimum);
        Ok(())
    }
}

//! Records the snapshots, payoff windows and outcome of a run, and decides when it stops.

use std::borrow::Cow;
use std::cell::RefCell;

use super::{Options, Run, Snapshot, extended, proof, tolerance};
use crate::cheap_talk::backends::expected::linearize_dynamics;
use crate::cheap_talk::backends::{Batch, PhaseContext, RunInput};
use crate::cheap_talk::equilibrium::Checker;
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::metrics::{
    Evaluation, Gains, Policies, Policy, ReceiverPolicy, compute_induced_partition,
};
use crate::numeric::exact;
use crate::{Error, Result, TaskContext};

/// The recorder of one phase. In its methods, `index` is the index of `run` in `batch`.
pub(super) struct Recorder<'a> {
    pub context: PhaseContext<'a>,
    options: Options,
    task: &'a TaskContext,
    snapshot_periods: Vec<u64>,
    /// The number of periods between two tests of the stopping rule.
    check_interval: u64,
    /// The exact equilibrium check, cached with the noise that it is for.
    checker: RefCell<Option<(f64, Checker)>>,
}

impl<'a> Recorder<'a> {
    pub fn new(phase: TimedPhase<'a>, options: Options, task: &'a TaskContext) -> Self {
        let (experiment, context) = (phase.experiment, PhaseContext::new(phase, task));
        let check_interval = match experiment.convergence_tolerance {
            Some(_) => tolerance::CHECK_INTERVAL,
            None => proof::compute_check_interval(&context.game),
        };
        let snapshot_periods = experiment.snapshots.list_periods(experiment.periods);
        Self {
            context,
            options,
            task,
            snapshot_periods,
            check_interval,
            checker: RefCell::default(),
        }
    }

    /// The first period count after `period_count` at which [`Self::record_run`] has work to do.
    pub fn find_next_stop(&self, period_count: u64) -> u64 {
        let phase = &self.context.phase;
        let next_snapshot = self.snapshot_periods.partition_point(|&period| period <= period_count);
        let intervals = [Some(self.check_interval), phase.experiment.payoff_window];
        let stops =
            intervals.into_iter().flatten().map(|step| (period_count + 1).next_multiple_of(step));
        stops.chain(self.snapshot_periods.get(next_snapshot).copied()).fold(phase.end, u64::min)
    }

    /// Records what is due after `period_count` periods. Returns whether `run` has left the phase.
    pub fn record_run(
        &self,
        batch: &mut dyn Batch,
        index: usize,
        run: &mut Run,
        period_count: u64,
    ) -> Result<bool> {
        let phase = &self.context.phase;
        if run.checkpoint.recorded_until < Some(period_count) {
            run.checkpoint.recorded_until = Some(period_count);
            if self.snapshot_periods.binary_search(&period_count).is_ok() {
                self.record_snapshot(&batch.get_policies(index, period_count)?, run, period_count)?;
            }
            let window = phase.experiment.payoff_window.filter(|_| self.options.keeps_details);
            if period_count > 0 && window.is_some_and(|window| period_count.is_multiple_of(window))
            {
                run.window_totals
                    .extend(batch.get_statistics(index).payoff_totals.into_iter().flatten());
                run.window_totals
                    .extend(batch.get_extended_statistics().unwrap_or_default().sender_totals);
            }
        }
        self.validate_partition_memory(batch, index)?;
        if phase.is_last() {
            return self.finish_if_stopped(batch, index, run, period_count);
        }
        if period_count == phase.end {
            run.checkpoint.save_run(batch, index, true)?;
        }
        Ok(period_count == phase.end)
    }

    fn record_snapshot(&self, policies: &Policies, run: &mut Run, period: u64) -> Result<()> {
        self.task.check_cancelled()?;
        let snapshot = match &self.context.extended {
            Some(game) => extended::create_snapshot(game, policies, period, self.task)?,
            None => Snapshot::new(&self.context.game, policies, period, self.task, |_, _| Ok(()))?,
        };
        run.checkpoint.averages.add_snapshot(&snapshot);
        if self.options.keeps_details {
            run.snapshots.push(snapshot);
        }
        Ok(())
    }

    /// Applies the stopping rule. If the run stops, records its outcome and returns true.
    fn finish_if_stopped(
        &self,
        batch: &mut dyn Batch,
        index: usize,
        run: &mut Run,
        period_count: u64,
    ) -> Result<bool> {
        let PhaseContext { phase, game, .. } = &self.context;
        let (experiment, is_end) = (phase.experiment, period_count == phase.end);
        let is_check_due = period_count.is_multiple_of(self.check_interval);
        // A run that meets its tolerance ends there. One stopped by proof is reported as if complete.
        let mut reported_end = phase.end;
        if let Some(tolerance) = experiment.convergence_tolerance {
            reported_end = period_count;
            if is_check_due {
                let policies = batch.get_policies(index, period_count)?;
                let response = self.resolve_response(&policies)?;
                let sender = match &self.context.extended {
                    Some(game) => {
                        Evaluation::new(game, policies.iter_senders(), self.task).to_dense()
                    }
                    None => policies.sender.to_dense(game.state_count, game.message_count),
                };
                let anchor = &mut run.checkpoint.policy_anchor;
                let age = anchor.update((sender, &response), period_count, tolerance);
                run.converged = age >= experiment.convergence_window;
            }
        } else if is_end
            && period_count - batch.get_statistics(index).last_change
                >= experiment.convergence_window
        {
            run.converged = true;
        } else if (is_end || (is_check_due && period_count > phase.start && phase.stops_by_proof()))
            && batch.may_be_final(index)
            && let Some(learner) = proof::get_provable_learner(phase)
        {
            let [sender, _] = batch.save_agents(index)?;
            run.converged = proof::is_partition_final(&self.context, learner, &sender);
        }
        if run.converged || is_end {
            self.record_outcome(batch, index, run, reported_end)?;
            self.task.report_progress(phase.end - period_count)?;
        }
        Ok(run.converged || is_end)
    }

    /// The receiver's actual policy.
    fn resolve_response<'b>(&self, policies: &'b Policies) -> Result<Cow<'b, ReceiverPolicy>> {
        let fixed = &policies.receiver.actual;
        match &self.context.extended {
            Some(game) => Evaluation::new(game, policies.iter_senders(), self.task)
                .resolve_response(fixed.as_ref()),
            None => ReceiverPolicy::resolve(&self.context.game, &policies.sender, fixed, self.task),
        }
    }

    fn record_outcome(
        &self,
        batch: &mut dyn Batch,
        index: usize,
        run: &mut Run,
        end: u64,
    ) -> Result<()> {
        let PhaseContext { phase, game, .. } = &self.context;
        let Options { keeps_details, keeps_agents, .. } = self.options;
        let recorded_until = run.checkpoint.recorded_until.replace(phase.end);
        let pending =
            self.snapshot_periods.partition_point(|&period| Some(period) <= recorded_until);
        for &period in &self.snapshot_periods[pending..] {
            self.record_snapshot(&batch.get_policies(index, period.min(end))?, run, period)?;
        }
        self.task.check_cancelled()?;
        let policies = batch.get_policies(index, end)?;
        let (observation_game, receiver_game) = if let Some(game) = &self.context.extended {
            extended::measure_outcome(game, &policies, end, run, self.task)?;
            (&game.observation_game, &game.receiver_game)
        } else {
            run.last = Snapshot::new(game, &policies, end, self.task, |sender, receiver| {
                run.induced_partition = compute_induced_partition(game, sender, receiver);
                run.gains = Gains::compute(game, sender, receiver, self.task)?;
                Ok(())
            })?;
            run.is_equilibrium = self.check_equilibrium(&policies, run.gains)?;
            (game, game)
        };
        if keeps_details {
            let response = self.resolve_response(&policies)?;
            run.actions = response.compute_typical_actions(receiver_game);
            if keeps_agents && response.support_size > 1 {
                run.action_probabilities = response.entries.iter().map(|entry| entry.1).collect();
            }
        }
        let checkpoint = &mut run.checkpoint;
        checkpoint.save_run(batch, index, keeps_agents || phase.has_expected_dynamics())?;
        if let Some(times) = &mut checkpoint.partition_times {
            times.record_change(&run.last.partition.labels, &observation_game.prior, end);
        }
        if phase.has_expected_dynamics() {
            let input = RunInput { context: &self.context, run_number: run.number, checkpoint };
            run.linearization = linearize_dynamics(input, self.task)?;
        }
        if !keeps_agents {
            (checkpoint.sender, checkpoint.receiver, checkpoint.policy_anchor) = Default::default();
        }
        Ok(())
    }

    /// Whether the players best-respond to each other. A sender that mixes is judged by its actual
    /// policy, whose deviation gains are `gains`, and any other player by its greedy choices.
    fn check_equilibrium(&self, policies: &Policies, gains: Gains) -> Result<bool> {
        let (game, Policies { greedy, sender, receiver, .. }) = (&self.context.game, policies);
        let response = receiver.greedy.as_ref().or(receiver.actual.as_ref());
        if !sender.is_pure() {
            return Ok(match response {
                _ if !(Gains { receiver: 0.0, ..gains }).are_negligible(game) => false,
                Some(response) => {
                    Gains::compute(game, sender, response, self.task)?.are_negligible(game)
                }
                None => true,
            });
        }
        let noise = sender.noise();
        if let Some(response) = response {
            let gains = Gains::compute(game, &Policy::pure(greedy, noise), response, self.task)?;
            return Ok(gains.are_negligible(game));
        }
        let checker = match self.checker.take() {
            Some((cached_noise, checker)) if cached_noise == noise => checker,
            _ => Checker::new(self.context.phase.game, &exact::from_float(noise)?),
        };
        let is_equilibrium = checker.is_equilibrium(greedy);
        self.checker.replace(Some((noise, checker)));
        Ok(is_equilibrium)
    }

    /// The number of partitions that a run visits cannot be estimated, so it is checked as it grows.
    fn validate_partition_memory(&self, batch: &dyn Batch, index: usize) -> Result<()> {
        let (experiment, limit) = (self.context.phase.experiment, self.options.memory_limit);
        let times = experiment.partition_shares_from.and_then(|_| batch.get_partition_times(index));
        if times
            .is_some_and(|times| times.estimate_memory() as u64 > limit / experiment.runs as u64)
        {
            return Err(Error::Limit(format!(
                "the runs visit too many partitions to count within memory_limit, {limit} bytes, \
                 which you can raise; use a later partition_shares_from, or fewer runs"
            )));
        }
        Ok(())
    }
}

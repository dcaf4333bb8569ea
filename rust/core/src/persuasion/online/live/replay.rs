//! Connects a [`LiveSender`] to its write-ahead log, and replays records.
//!
//! A replay repeats the logged calls, so it normally restores the state bit for bit. Under another
//! seed or version the learner may choose other schemes. The logged signals and actions then count.

use std::sync::Arc;

use super::log_file::LogFile;
use super::record::{LoggedSignal, Record};
use super::{LiveSender, LogOptions, PendingEvent};
use crate::numeric::exact::{clear_denominators, from_float, normalise_to_floats};
use crate::persuasion::online::checkpoint::validate_row;
use crate::persuasion::online::{Commitment, PosteriorTable, Signal};
use crate::persuasion::{Response, restore_ties};
use crate::{Rational, Result, TaskContext, ensure};

impl LiveSender {
    /// Replays the records that the state does not include yet, and logs every later call.
    pub fn open_log(&mut self, options: LogOptions, task: &TaskContext) -> Result<()> {
        let (labels, table) = (&options.labels, self.table());
        let actual = [labels.columns.len(), labels.states.len(), labels.actions.len()];
        let expected = [table.state_count() + 7, table.state_count(), table.action_count()];
        ensure!(
            actual == expected,
            "labels has {actual:?} columns, states and actions; expected {expected:?}"
        );
        self.log = Some(LogFile::new(options, self.log_position().clone()));
        self.with_locked_log(task, |sender| match sender.log_position().record_number {
            0 => sender.write_record(|sender| Record::Start { seed: sender.seed.to_string() }),
            _ => Ok(()),
        })
    }

    /// Locks the log, if there is one, replays what other senders have appended, and runs `call`.
    #[inline]
    pub(super) fn with_locked_log<T>(
        &mut self,
        task: &TaskContext,
        call: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.log.is_some() {
            self.lock_log(task)?;
        }
        let result = call(self);
        self.log.iter_mut().for_each(LogFile::unlock);
        result
    }

    /// Appends a record to the locked log, if there is one.
    #[inline]
    pub(super) fn write_record(&mut self, build: impl FnOnce(&Self) -> Record) -> Result<()> {
        let record = self.log.is_some().then(|| build(self));
        if let (Some(log), Some(record)) = (&mut self.log, record) {
            // The replay of a `Send` chooses the scheme too.
            if self.has_unlogged_commit && !matches!(record, Record::Commit | Record::Send { .. }) {
                log.append(&Record::Commit)?;
            }
            log.append(&record)?;
        }
        self.has_unlogged_commit = false;
        Ok(())
    }

    pub(super) fn describe_signal(&self, event: &PendingEvent) -> LoggedSignal {
        let belief = event.scheme.resolve_table(self.table()).belief(event.posterior()).to_vec();
        LoggedSignal { index: event.signal_index, belief }
    }

    fn lock_log(&mut self, task: &TaskContext) -> Result<()> {
        // While `self.log` is `None`, the replayed calls write no records.
        let Some(mut log) = self.log.take() else { return Ok(()) };
        let result = log.lock(&mut |record| self.replay_record(record, task));
        self.log = Some(log);
        result
    }

    fn replay_record(&mut self, record: Record, task: &TaskContext) -> Result<()> {
        task.check_cancelled()?;
        match record {
            Record::Start { .. } => Ok(()),
            Record::Commit => self.commit_scheme(task).map(drop),
            Record::Send { id, signal, state } => {
                self.prepare_send(id.as_ref(), state, task)?;
                self.sender.sample_signal(state)?;
                let event = self.resolve_signal(&signal, task)?;
                self.has_unlogged_commit = false;
                self.register_signal(id, event, state);
                Ok(())
            }
            Record::Action { id, signal, action, is_timeout } => {
                let event = match id.as_ref().map(|id| self.pending_events.get(id)) {
                    Some(Ok(event)) => event.clone(),
                    // The signal is anonymous, or was sent before the log's first record.
                    _ => self
                        .select_scheme(task)
                        .and_then(|()| self.resolve_signal(&signal, task))?,
                };
                self.accept_action(id.as_ref(), &event, action, is_timeout, task)
            }
            Record::Type { id, type_index } => self.accept_type(id.as_ref(), type_index, task),
            Record::Frequencies(frequencies) => self.observe_frequencies(&frequencies, task),
            Record::Drop => self.drop_unanswered(task),
        }
    }

    /// Finds a logged signal in the current scheme. Failing that, it builds a scheme whose first
    /// signal induces the logged belief, and whose other signals reveal the state.
    fn resolve_signal(&self, logged: &LoggedSignal, task: &TaskContext) -> Result<PendingEvent> {
        let (table, scheme) = (self.table(), &self.sender.scheme);
        let has_belief = |index: &usize| {
            let (signal, table) = (scheme.signals.get(*index), scheme.resolve_table(table));
            signal.is_some_and(|signal| table.belief(signal.posterior) == logged.belief)
        };
        let mut indices = [logged.index].into_iter().chain(0..scheme.signals.len());
        if let Some(signal_index) = indices.find(has_belief) {
            return Ok(PendingEvent { scheme: scheme.clone(), signal_index });
        }
        let scheme = match table.find_posterior(&logged.belief) {
            Some(posterior) => build_listed_scheme(table, posterior),
            None => {
                ensure!(
                    !self.needs_listed_posteriors,
                    "belief is {:?}; expected a posterior that this learner can induce. To learn \
                     from this log, pass it as history, and start a new log",
                    logged.belief
                );
                build_unlisted_scheme(table, &logged.belief, task)?
            }
        };
        Ok(PendingEvent { scheme: Arc::new(scheme), signal_index: 0 })
    }
}

fn build_listed_scheme(table: &PosteriorTable, posterior: u32) -> Commitment {
    let reach = table.reach(posterior);
    let point_masses = (0..)
        .zip(table.prior().iter().zip(table.belief(posterior)))
        .map(|(state, (prior, belief))| Signal::new(state, prior - reach * belief))
        .filter(|signal| signal.probability > 0.0);
    Commitment::new(table, [Signal::new(posterior, reach)].into_iter().chain(point_masses))
}

/// Restores the receivers' ties at `belief`, which the log holds in floats.
fn build_unlisted_scheme(
    table: &PosteriorTable,
    belief: &[f64],
    task: &TaskContext,
) -> Result<Commitment> {
    let state_count = table.state_count();
    validate_row("belief", belief, state_count, 0.0..=1.0)?;
    let (probability, total) = (table.compute_reach(belief) / 2.0, belief.iter().sum::<f64>());
    ensure!(
        probability > 0.0 && (total - 1.0).abs() < 1e-6,
        "belief is {belief:?}; expected a distribution over the states of positive probability"
    );
    let joint = belief.iter().map(|entry| from_float(probability * entry));
    let mut joint: Vec<Rational> = joint.collect::<Result<_>>()?;
    for state in table.prior_support() {
        let mut point_mass = vec![Rational::ZERO; state_count];
        point_mass[state] = &table.game.prior()[state] - &joint[state];
        joint.extend(point_mass);
    }
    let masses: Vec<_> = clear_denominators(&joint).0.chunks(state_count).map(Vec::from).collect();
    let masses = restore_ties(&table.game, &Response::Exact, &masses, task)?.unwrap_or(masses);
    let totals: Vec<_> = masses.iter().map(|mass| mass.iter().sum()).collect();
    let margin_levels = vec![0; masses.len()];
    Ok(Commitment::from_masses(table, masses, margin_levels, normalise_to_floats(&totals)))
}

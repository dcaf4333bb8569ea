//! The sender's incentive constraints under the default tie rule, and its best deviations.

use std::collections::BTreeMap;

use super::response_model::{MessageResponse, ResponseModel};
use super::{PooledPolicy, SentPool};
use crate::cheap_talk::equilibrium::OffPath;
use crate::cheap_talk::equilibrium::best_response::{LyingCosts, binary_search};
use crate::{Rational, Result, TaskContext};

/// The number of messages, and how payoffs and beliefs depend on them.
#[derive(Debug)]
pub(super) struct MessageSpace {
    pub count: usize,
    pub costs: Option<LyingCosts>,
    /// Whether the payoff tables depend on the message.
    pub affect_tables: bool,
    pub off_path: OffPath,
}

impl MessageSpace {
    /// Whether no payoff depends on the message.
    pub fn are_interchangeable(&self) -> bool {
        self.costs.is_none() && !self.affect_tables
    }
}

/// A state that sends `sent_message` and strictly prefers `best_message`.
pub(super) struct PureDeviation {
    pub state: usize,
    pub sent_message: u32,
    pub best_message: u32,
    /// The payoff difference, given that noise does not replace the message.
    pub gain: Rational,
}

/// The receiver's response to every message of one policy.
pub(super) struct IncentiveConstraints<'a, R: ResponseModel> {
    model: R,
    messages: &'a MessageSpace,
    /// The used messages, ascending, and the states that send each.
    used: Vec<(MessageResponse<R>, &'a [usize])>,
    /// The unused messages that a state may prefer, ascending.
    unused: Vec<MessageResponse<R>>,
    /// The lowest message of each distinct response, sorted by action. Empty unless the sender's
    /// payoff is single-peaked in the action.
    by_action: Vec<MessageResponse<R>>,
}

impl<'a, R: ResponseModel> IncentiveConstraints<'a, R> {
    pub fn new(model: R, messages: &'a MessageSpace, policy: &'a PooledPolicy) -> Self {
        let respond = |pool: SentPool| {
            let SentPool { message, range, message_count } = pool;
            let states = &policy.sums.states[range.clone()];
            ((message, model.respond(message, range, message_count)), states)
        };
        let used = policy.pools.iter().cloned().map(respond).collect();
        let mut constraints =
            Self { model, messages, used, unused: Vec::new(), by_action: Vec::new() };
        constraints.unused =
            constraints.respond_to_unused(policy.list_unused_messages(messages.count));
        if messages.are_interchangeable() && constraints.model.is_single_peaked() {
            let order = |a: &MessageResponse<R>, b: &MessageResponse<R>| {
                constraints.model.compare_actions(&a.1, &b.1)
            };
            let mut sorted: Vec<_> = constraints
                .used
                .iter()
                .map(|(message_response, _)| message_response)
                .chain(&constraints.unused)
                .copied()
                .collect();
            sorted.sort_by(|a, b| order(a, b).then(a.0.cmp(&b.0)));
            sorted.dedup_by(|a, b| order(a, b).is_eq());
            constraints.by_action = sorted;
        }
        constraints
    }

    /// Returns the responses to the `unused` messages that may attract a state. Under
    /// [`OffPath::Free`] each gets the action that the fewest states prefer.
    fn respond_to_unused(&self, unused: impl Iterator<Item = u32>) -> Vec<MessageResponse<R>> {
        let MessageSpace { affect_tables, off_path, .. } = *self.messages;
        let (is_cheap_talk, response) =
            (self.messages.are_interchangeable(), |m| self.model.respond(m, 0..0, 1));
        if off_path == OffPath::Prior {
            let prior_response = response(0);
            let message_response =
                |message| (message, if affect_tables { response(message) } else { prior_response });
            return unused
                .take(if is_cheap_talk { 1 } else { usize::MAX })
                .map(message_response)
                .collect();
        }
        // In cheap talk, the response to any used message deters every deviation.
        let responses = if is_cheap_talk { Vec::new() } else { self.model.list_free_responses() };
        let count_deviators = |message_response: &MessageResponse<R>| {
            self.list_senders()
                .filter(|(state, current)| self.prefers(*state, current, message_response))
                .count()
        };
        let find_best_deterrent = |message| {
            let message_responses = responses.iter().map(|&response| (message, response));
            message_responses
                .map(|message_response| (count_deviators(&message_response), message_response))
                .min_by_key(|pair| pair.0)
        };
        unused
            .filter_map(find_best_deterrent)
            .filter(|pair| pair.0 > 0)
            .map(|pair| pair.1)
            .collect()
    }

    fn list_senders(&self) -> impl Iterator<Item = (usize, &MessageResponse<R>)> {
        self.used
            .iter()
            .flat_map(|(current, states)| states.iter().map(move |&state| (state, current)))
    }

    #[inline]
    fn prefers(
        &self,
        state: usize,
        current: &MessageResponse<R>,
        alternative: &MessageResponse<R>,
    ) -> bool {
        current.0 != alternative.0
            && self.model.prefers(state, [current, alternative], self.messages.costs.as_ref())
    }

    /// Returns a superset of the best messages of `state`: two if its payoff is single-peaked, and
    /// otherwise all.
    fn list_candidates(&self, state: usize) -> impl Iterator<Item = &MessageResponse<R>> {
        let sorted = &self.by_action;
        let (used, others) = if sorted.is_empty() {
            (&self.used[..], &self.unused[..])
        } else {
            let is_past_peak = |rank: usize| !self.prefers(state, &sorted[rank], &sorted[rank + 1]);
            let peak = binary_search(0..sorted.len() - 1, is_past_peak);
            (&[][..], &sorted[peak..sorted.len().min(peak + 2)])
        };
        used.iter().map(|(message_response, _)| message_response).chain(others)
    }

    fn can_deviate(&self, state: usize, current: &MessageResponse<R>) -> bool {
        self.list_candidates(state).any(|alternative| self.prefers(state, current, alternative))
    }

    /// Whether no state gains by deviating.
    pub fn are_satisfied(&self) -> bool {
        !self.list_senders().any(|(state, current)| self.can_deviate(state, current))
    }

    /// Returns the best deviation of each state and sent message that has a profitable one.
    pub fn find_deviations(&self, task: &TaskContext) -> Result<Vec<PureDeviation>> {
        let (mut deviations, mut actions) = (Vec::new(), BTreeMap::new());
        for (state, current) in self.list_senders() {
            task.check_cancelled()?;
            if self.can_deviate(state, current) {
                deviations.push(self.find_best_deviation(state, current, &mut actions));
            }
        }
        Ok(deviations)
    }

    fn find_best_deviation(
        &self,
        state: usize,
        current: &MessageResponse<R>,
        actions: &mut BTreeMap<u32, R::Action>,
    ) -> PureDeviation {
        let best = self.list_candidates(state).fold(current, |best, alternative| {
            let is_better = if alternative.0 < best.0 {
                !self.prefers(state, alternative, best)
            } else {
                self.prefers(state, best, alternative)
            };
            if is_better { alternative } else { best }
        });
        let costs = self.messages.costs.as_ref();
        let cost_saving = costs
            .map_or(Rational::ZERO, |costs| costs.compute_difference(state, [current.0, best.0]));
        let mut payoff = |(message, response): &MessageResponse<R>| {
            let action = actions.entry(*message).or_insert_with(|| self.model.to_action(response));
            self.model.compute_payoff(state, *message, action)
        };
        PureDeviation {
            state,
            sent_message: current.0,
            best_message: best.0,
            gain: payoff(best) - payoff(current) + cost_saving,
        }
    }
}

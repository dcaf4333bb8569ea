//! The interface through which equilibrium verification treats real and finite action spaces alike.

use std::cmp::Ordering;
use std::ops::Range;

use dashu_base::BitTest;

use crate::cheap_talk::equilibrium::best_response::{
    ActionRule, LineReceiver, LyingCosts, PoolResponse, TableReceiver,
};
use crate::numeric::exact::{IBig, Rational, ratio};

/// A message and the receiver's response to it.
pub(super) type MessageResponse<R> = (u32, <R as ResponseModel>::Response);

/// The receiver's best responses in one kind of game, and the sender's preferences over them.
pub(super) trait ResponseModel {
    type Response: Copy;
    /// A response in the form from which exact payoffs are computed.
    type Action;

    /// Returns the best response to `message`, one of `message_count` over which `pool` mixes
    /// evenly.
    fn respond(&self, message: u32, pool: Range<usize>, message_count: u32) -> Self::Response;

    /// Whether the sender in `state` strictly prefers `options[1]` to `options[0]`.
    fn prefers(
        &self,
        state: usize,
        options: [&MessageResponse<Self>; 2],
        costs: Option<&LyingCosts>,
    ) -> bool;

    /// Compares the actions of two responses.
    fn compare_actions(&self, a: &Self::Response, b: &Self::Response) -> Ordering;

    /// Whether the sender's payoff before lying costs is single-peaked in that order, in every
    /// state.
    fn is_single_peaked(&self) -> bool;

    fn to_action(&self, response: &Self::Response) -> Self::Action;

    /// The sender's payoff before lying costs.
    fn compute_payoff(&self, state: usize, message: u32, action: &Self::Action) -> Rational;

    /// Returns the candidate responses under
    /// [`OffPath::Free`](crate::cheap_talk::equilibrium::OffPath). Empty if a deterring action
    /// always exists.
    fn list_free_responses(&self) -> Vec<Self::Response>;
}

impl ResponseModel for LineReceiver<'_> {
    type Response = PoolResponse;
    type Action = Rational;

    fn respond(&self, _: u32, pool: Range<usize>, message_count: u32) -> PoolResponse {
        self.respond(pool, message_count)
    }

    #[inline]
    fn prefers(
        &self,
        state: usize,
        [a, b]: [&MessageResponse<Self>; 2],
        costs: Option<&LyingCosts>,
    ) -> bool {
        let Some(costs) = costs else { return self.prefers(state, &a.1, &b.1) };
        let exact = || costs.compute_difference(state, [a.0, b.0]);
        self.prefers_with_cost(
            state,
            [&a.1, &b.1],
            costs.estimate_difference(state, [a.0, b.0]),
            exact,
        )
    }

    fn compare_actions(&self, a: &PoolResponse, b: &PoolResponse) -> Ordering {
        self.compare_actions(a, b)
    }

    // Equality within a tolerance is not transitive, so numerical actions cannot be sorted.
    fn is_single_peaked(&self) -> bool {
        !matches!(self.line.action_rule, ActionRule::Numerical)
    }

    fn to_action(&self, pool: &PoolResponse) -> Rational {
        const PRECISION_BITS: usize = 256;
        let (action, unit) = (
            self.compute_exact_action(pool).approximate(PRECISION_BITS),
            IBig::ONE << PRECISION_BITS,
        );
        if action.denominator().bit_len() <= PRECISION_BITS {
            action
        } else {
            ratio((action * &unit).round(), unit)
        }
    }

    fn compute_payoff(&self, state: usize, _: u32, action: &Rational) -> Rational {
        self.line.distance.payoff(action - self.line.ideal(state))
    }

    fn list_free_responses(&self) -> Vec<PoolResponse> {
        Vec::new()
    }
}

impl ResponseModel for TableReceiver<'_> {
    type Response = usize;
    type Action = usize;

    fn respond(&self, message: u32, pool: Range<usize>, message_count: u32) -> usize {
        self.respond(message, pool, message_count)
    }

    fn prefers(
        &self,
        state: usize,
        [a, b]: [&MessageResponse<Self>; 2],
        costs: Option<&LyingCosts>,
    ) -> bool {
        self.game.prefers(state, [*a, *b], costs)
    }

    fn compare_actions(&self, a: &usize, b: &usize) -> Ordering {
        a.cmp(b)
    }

    fn is_single_peaked(&self) -> bool {
        false
    }

    fn to_action(&self, response: &usize) -> usize {
        *response
    }

    fn compute_payoff(&self, state: usize, message: u32, action: &usize) -> Rational {
        self.game.sender.get(message as usize, *action, state).clone()
    }

    fn list_free_responses(&self) -> Vec<usize> {
        (0..self.game.action_count).collect()
    }
}

//! Each player's payoffs, in floats.

use super::{FloatGame, PlayerId};
use crate::cheap_talk::Game;
use crate::cheap_talk::game::{Loss, PayoffTable, Points};
use crate::numeric::exact::to_float;
use crate::numeric::math::{Real, round_to_index};
use crate::numeric::row::{prevent_vectorization, unrolled_for};

// An explicit tag is cheaper to match than one encoded in the niche of `Loss`.
#[repr(u8)]
pub(super) enum PayoffForm {
    /// The paper's kind of game, whose payoffs need no lookup: minus the loss, with one bias and
    /// the states `spacing` apart on [0, 1].
    Unit { loss: Loss, bias: f64, spacing: f64 },
    /// Any other game with real actions. `ideals` are the sender's and the receiver's, by state.
    Distance { loss: Loss, scale: f64, best: f64, ideals: [Vec<f64>; 2] },
    /// The sender's and the receiver's payoffs by message, action and state, each with the stride
    /// between messages, which is zero if the payoffs do not depend on the message.
    Tables([(Vec<f64>, usize); 2]),
}

impl PayoffForm {
    pub fn new(game: &Game) -> Self {
        if let Some(tables) = game.tables() {
            let floats = |table: &PayoffTable| {
                let layers = table.layers();
                let stride = if layers.len() > 1 { layers[0].len() } else { 0 };
                (layers.iter().flatten().map(to_float).collect(), stride)
            };
            return Self::Tables([&tables.sender, &tables.receiver].map(floats));
        }
        let distance = game.distance().expect("a game without tables has a distance");
        let (loss, states) = (distance.loss(), game.state_values().to_floats());
        let [scale, best] = [&distance.loss_scale, &distance.best_payoff].map(to_float);
        let is_unit_grid = matches!(game.state_values(), Points::UnitInterval(_));
        if is_unit_grid && distance.biases.len() == 1 && (scale, best) == (1.0, 0.0) {
            return Self::Unit { loss, bias: to_float(distance.bias(0)), spacing: states[1] };
        }
        let ideal = |(state, value)| value + to_float(distance.bias(state));
        let ideals = [states.iter().enumerate().map(ideal).collect(), states];
        Self::Distance { loss, scale, best, ideals }
    }

    /// The loss, its scale and the best payoff, if actions are real numbers.
    fn loss(&self) -> Option<(Loss, f64, f64)> {
        match *self {
            Self::Unit { loss, .. } => Some((loss, 1.0, 0.0)),
            Self::Distance { loss, scale, best, .. } => Some((loss, scale, best)),
            Self::Tables(_) => None,
        }
    }
}

/// A player's payoff by state and action in a [`PayoffForm::Unit`] game.
#[inline(always)]
fn create_unit_payoff(
    player: PlayerId,
    loss: Loss,
    bias: f64,
    spacing: f64,
) -> impl Fn(u32, f64) -> f64 {
    let shift = if player == PlayerId::Sender { bias } else { 0.0 };
    move |state, action| {
        -loss.evaluate(compute_error(f64::from(state as i32), action, spacing, shift))
    }
}

/// An action's distance from the ideal one, in the state of index `state`.
#[inline(always)]
fn compute_error<T: Real>(state: T, action: T, spacing: f64, shift: f64) -> T {
    action - (state * spacing + shift)
}

/// See [`FloatGame::quadratic_payoff`].
#[derive(Clone, Copy)]
pub(crate) struct QuadraticPayoff {
    bias: f64,
    spacing: f64,
}

impl QuadraticPayoff {
    #[inline(always)]
    pub fn evaluate<T: Real>(self, state: T, action: T) -> T {
        -square(compute_error(state, action, self.spacing, self.bias))
    }

    /// The payoffs of the sender and of the receiver, who has no bias.
    #[inline(always)]
    pub fn evaluate_both(self, state: f64, action: f64) -> [f64; 2] {
        [self.evaluate(state, action), Self { bias: 0.0, ..self }.evaluate(state, action)]
    }
}

/// The payoff of an action whose loss is `loss`.
#[inline(always)]
fn scale_loss<T: Real>(loss: T, scale: T, best_payoff: T) -> T {
    best_payoff - scale * loss
}

/// The gross payoff in any game with real actions and quadratic loss.
#[inline(always)]
pub(crate) fn compute_quadratic_payoff<T: Real>(
    action: T,
    ideal: T,
    scale: T,
    best_payoff: T,
) -> T {
    scale_loss(square(action - ideal), scale, best_payoff)
}

/// What the sender pays for a message whose value differs from the state's.
#[inline(always)]
pub(crate) fn compute_lying_cost<T: Real>(message_value: T, state_value: T, unit_cost: T) -> T {
    square(message_value - state_value) * unit_cost
}

#[inline(always)]
fn square<T: Real>(value: T) -> T {
    value * value
}

fn find_extremes(payoffs: &[f64]) -> (f64, f64) {
    payoffs.iter().fold((f64::MAX, f64::MIN), |(low, high), &u| (low.min(u), high.max(u)))
}

impl FloatGame {
    /// Whether actions are real numbers and the loss is quadratic.
    #[inline(always)]
    pub fn is_quadratic(&self) -> bool {
        self.responder.is_quadratic()
    }

    /// Whether the payoff tables differ from one message to another.
    pub fn tables_depend_on_message(&self) -> bool {
        matches!(&self.form, PayoffForm::Tables([sender, receiver]) if sender.1 + receiver.1 > 0)
    }

    /// Whether no payoff depends on the message itself, so that messages are only labels.
    pub fn has_free_messages(&self) -> bool {
        self.lying_cost == 0.0 && !self.tables_depend_on_message()
    }

    /// Whether the Bayesian receiver's action varies smoothly with its belief.
    pub fn has_smooth_response(&self) -> bool {
        self.form.loss().is_some_and(|(loss, ..)| loss != Loss::Absolute)
    }

    /// Whether the sender's payoff falls with the action's distance from [`Self::ideal_action`] alone.
    pub fn ranks_by_distance(&self) -> bool {
        self.action_values.is_none() && self.lying_cost == 0.0
    }

    /// The sender's ideal action in a state, if actions are real numbers.
    pub fn ideal_action(&self, state: usize) -> f64 {
        self.state_values[state] + self.biases.as_ref().map_or(0.0, |biases| biases[state])
    }

    /// A player's highest payoff, and the size of the payoff differences that matter in the game.
    pub fn payoff_scale(&self, player: PlayerId) -> (f64, f64) {
        self.scales[player as usize]
    }

    /// That size is the loss from an error of the whole range of the states, or a table's range.
    pub(super) fn compute_payoff_scale(&self, game: &Game, player: PlayerId) -> (f64, f64) {
        if let Some(distance) = game.distance() {
            let loss = to_float(&distance.loss_scale) * distance.loss().evaluate(self.span());
            return (to_float(&distance.best_payoff), loss);
        }
        let (low, high) = self.gross_payoff_bounds(player);
        (high, if high > low { high - low } else { 1.0 })
    }

    /// One player's payoff, before lying costs.
    #[inline(always)]
    pub fn gross_payoff(&self, player: PlayerId, state: usize, message: usize, action: f64) -> f64 {
        match &self.form {
            &PayoffForm::Unit { loss, bias, spacing } => {
                create_unit_payoff(player, loss, bias, spacing)(state as u32, action)
            }
            PayoffForm::Distance { loss, scale, best, ideals } => {
                scale_loss(loss.evaluate(action - ideals[player as usize][state]), *scale, *best)
            }
            PayoffForm::Tables(tables) => {
                let (table, stride) = &tables[player as usize];
                table[message * stride + round_to_index(action) as usize * self.state_count + state]
            }
        }
    }

    /// One player's payoff, net of lying costs.
    #[inline(always)]
    pub fn net_payoff(&self, player: PlayerId, state: usize, message: usize, action: f64) -> f64 {
        let payoff = self.gross_payoff(player, state, message, action);
        if player == PlayerId::Sender { payoff - self.message_cost(state, message) } else { payoff }
    }

    /// The [`Self::net_payoff`] of the sender and of the receiver.
    #[inline(always)]
    pub fn net_payoffs(&self, state: usize, message: usize, action: f64) -> [f64; 2] {
        let [sender, receiver] = match self.form {
            PayoffForm::Unit { loss: Loss::Quadratic, bias, spacing } => {
                QuadraticPayoff { bias, spacing }.evaluate_both(f64::from(state as i32), action)
            }
            _ => [
                self.gross_payoff(PlayerId::Sender, state, message, action),
                self.gross_payoff(PlayerId::Receiver, state, message, action),
            ],
        };
        if self.lying_cost == 0.0 {
            [sender, receiver]
        } else {
            [sender - self.message_cost(state, message), receiver]
        }
    }

    /// [`Self::net_payoff`] for many periods at once, in loops that compile to vector code.
    #[inline(always)]
    pub fn fill_payoffs(
        &self,
        player: PlayerId,
        states: &[u32],
        messages: &[u32],
        actions: &[f64],
        payoffs: &mut [f64],
    ) {
        macro_rules! fill_with {
            ($payoff:expr) => {{
                let payoff = $payoff;
                let periods = payoffs.iter_mut().zip(states.iter().zip(actions));
                periods.for_each(|(payoff_slot, (&state, &action))| {
                    *payoff_slot = payoff(state, action)
                })
            }};
        }
        let state_count = self.state_count;
        match &self.form {
            &PayoffForm::Unit { loss, bias, spacing } => match loss {
                Loss::Quadratic => {
                    fill_with!(create_unit_payoff(player, Loss::Quadratic, bias, spacing))
                }
                Loss::Absolute => {
                    fill_with!(create_unit_payoff(player, Loss::Absolute, bias, spacing))
                }
                Loss::Quartic => {
                    fill_with!(create_unit_payoff(player, Loss::Quartic, bias, spacing))
                }
                Loss::Power(_) => fill_with!(create_unit_payoff(player, loss, bias, spacing)),
            },
            &PayoffForm::Distance { loss, scale, best, ref ideals } => {
                let ideals = &ideals[player as usize][..];
                fill_with!(|state: u32, action: f64| {
                    prevent_vectorization();
                    scale_loss(loss.evaluate(action - ideals[state as usize]), scale, best)
                })
            }
            PayoffForm::Tables(tables) => {
                let (table, stride) = (&tables[player as usize].0[..], tables[player as usize].1);
                // The indices are computed in a vectorized pass, and stored in the output slots.
                let periods = states.iter().zip(messages).zip(actions);
                for (payoff_slot, ((&state, &message), &action)) in payoffs.iter_mut().zip(periods)
                {
                    let multiply = |a: u32, b: usize| u64::from(a) * u64::from(b as u32);
                    let offset =
                        multiply(message, stride) + multiply(round_to_index(action), state_count);
                    *payoff_slot = f64::from_bits(offset + u64::from(state));
                }
                unrolled_for!(index < payoffs.len() => { payoffs[index] = table[payoffs[index].to_bits() as usize]; });
            }
        }
        if player == PlayerId::Receiver || self.lying_cost == 0.0 {
            return;
        }
        let (periods, lying_cost) =
            (payoffs.iter_mut().zip(states.iter().zip(messages)), self.lying_cost);
        let Some([state_spacing, message_spacing]) = self.spacings else {
            return periods.for_each(|(payoff_slot, (&x, &m))| {
                *payoff_slot -= self.message_cost(x as usize, m as usize)
            });
        };
        for (payoff_slot, (&state, &message)) in periods {
            let message_value = f64::from(message as i32) * message_spacing;
            *payoff_slot -= compute_lying_cost(
                message_value,
                f64::from(state as i32) * state_spacing,
                lying_cost,
            );
        }
    }

    /// The sender's payoff by state and action, if the game is the paper's but for its bias, its
    /// prior and its numbers of states and messages.
    #[inline(always)]
    pub fn quadratic_payoff(&self) -> Option<QuadraticPayoff> {
        let PayoffForm::Unit { loss: Loss::Quadratic, bias, spacing } = self.form else {
            return None;
        };
        (self.lying_cost == 0.0).then_some(QuadraticPayoff { bias, spacing })
    }

    /// What the sender pays for sending `message` in `state`.
    #[inline(always)]
    pub fn message_cost(&self, state: usize, message: usize) -> f64 {
        compute_lying_cost(self.message_values[message], self.state_values[state], self.lying_cost)
    }

    /// The multiplier of the loss. Under quadratic loss it is the cost of a unit of variance.
    pub fn loss_scale(&self) -> f64 {
        self.form.loss().map_or(0.0, |(_, scale, _)| scale)
    }

    /// One player's expected payoff in each state from a `distribution` over ascending real actions, if
    /// the loss has a closed form that needs no sum for each state.
    pub fn compute_mixture_payoffs(
        &self,
        player: PlayerId,
        distribution: &[(f64, f64)],
    ) -> Option<Vec<f64>> {
        let (loss, scale, best) = self.form.loss()?;
        let ideal = |x| {
            if player == PlayerId::Sender { self.ideal_action(x) } else { self.state_values[x] }
        };
        let ideals = (0..self.state_count).map(ideal);
        let mean: f64 = distribution.iter().map(|(action, probability)| action * probability).sum();
        let moment = |power| {
            let term = |&(y, p): &(f64, f64)| (0..power).fold(p, |term, _| term * (y - mean));
            distribution.iter().map(term).sum()
        };
        match loss {
            Loss::Quartic => {
                let [second, third, fourth]: [f64; 3] = [2, 3, 4].map(moment);
                let loss = |error: f64| {
                    error * (error * (error * error + 6.0 * second) + 4.0 * third) + fourth
                };
                Some(ideals.map(|ideal| best - scale * loss(mean - ideal)).collect())
            }
            Loss::Absolute => {
                // The cumulative probability and first central moment before each action.
                let mut below = vec![(0.0, 0.0)];
                for (action, probability) in distribution {
                    let (mass, moment) = below[below.len() - 1];
                    below.push((mass + probability, moment + probability * (action - mean)));
                }
                let loss = |ideal: f64| {
                    let (mass, moment) =
                        below[distribution.partition_point(|entry| entry.0 < ideal)];
                    (ideal - mean) * (2.0 * mass - 1.0) - 2.0 * moment
                };
                Some(ideals.map(|ideal| best - scale * loss(ideal)).collect())
            }
            Loss::Quadratic | Loss::Power(_) => None,
        }
    }

    pub(super) fn compute_ideal_moments(&self, player: PlayerId) -> (f64, f64) {
        let biases = self.biases.as_deref().filter(|_| player == PlayerId::Sender);
        // Measured from the first state's, a bias that is the same in all states adds no rounding.
        let first = biases.map_or(0.0, |biases| biases[0]);
        let excess = |state: usize| biases.map_or(0.0, |biases| biases[state] - first);
        let mean_excess: f64 = (0..self.state_count).map(|x| self.prior[x] * excess(x)).sum();
        let error =
            |x: usize| self.state_values[x] - self.responder.mean + (excess(x) - mean_excess);
        (
            first + mean_excess,
            (0..self.state_count).map(|x| self.prior[x] * (error(x) * error(x))).sum(),
        )
    }

    /// The mean square of a point's distance from a player's ideal action.
    fn mean_squared_distance(&self, player: PlayerId, point: f64) -> f64 {
        let (shift, variance) = self.ideal_moments[player as usize];
        Loss::Quadratic.evaluate(point - shift - self.responder.mean) + variance
    }

    /// One player's payoff before lying costs, averaged over the prior.
    pub fn mean_payoff(&self, player: PlayerId, message: usize, action: f64) -> f64 {
        if let Some((Loss::Quadratic, scale, best)) = self.form.loss() {
            return best - scale * self.mean_squared_distance(player, action);
        }
        (0..self.state_count)
            .map(|x| self.prior[x] * self.gross_payoff(player, x, message, action))
            .sum()
    }

    /// The cost of a message, averaged over the prior.
    pub fn mean_message_cost(&self, message: usize) -> f64 {
        self.lying_cost
            * self.mean_squared_distance(PlayerId::Receiver, self.message_values[message])
    }

    /// The loss from an action whose only error is rounding.
    pub fn rounding_loss(&self) -> f64 {
        let error = 2.0 * f64::EPSILON * self.magnitude();
        self.form.loss().map_or(0.0, |(loss, scale, _)| scale * loss.evaluate(error))
    }

    /// Bounds on all of one player's payoffs, with lying costs.
    pub fn payoff_bounds(&self, player: PlayerId) -> (f64, f64) {
        let (low, high) = self.gross_payoff_bounds(player);
        let lie = if player == PlayerId::Sender { self.max_lie_size() } else { 0.0 };
        (low - lie * lie * self.lying_cost, high)
    }

    fn max_lie_size(&self) -> f64 {
        let ((low, high), (first, last)) =
            (find_extremes(&self.state_values), find_extremes(&self.message_values));
        if self.spacings.is_some() { 1.0 } else { (last - low).max(high - first) }
    }

    fn gross_payoff_bounds(&self, player: PlayerId) -> (f64, f64) {
        let Some((loss, scale, best)) = self.form.loss() else {
            let PayoffForm::Tables(tables) = &self.form else {
                unreachable!("there is a loss or a table")
            };
            return find_extremes(&tables[player as usize].0);
        };
        let biases = self.biases.iter().flatten().filter(|_| player == PlayerId::Sender);
        let bias = biases.fold(0.0, |max, bias| bias.abs().max(max));
        // A receiver who believes a message may act outside the range of the states.
        (best - scale * loss.evaluate(self.span().max(self.max_lie_size()) + bias), best)
    }
}

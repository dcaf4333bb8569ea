//! Export of the noisy game in Gambit's extensive-form (`.efg`) format.

use std::collections::BTreeSet;
use std::fmt::{Arguments, Write};

use super::best_response::{LineGame, LineReceiver};
use super::limits::check_pool_count;
use super::noise::MessageNoise;
use crate::cheap_talk::Game;
use crate::cheap_talk::channel::Channel;
use crate::cheap_talk::game::Points;
use crate::numeric::exact::{Rational, ratio};
use crate::{Error, Result, TaskContext, ensure};

/// Returns the text of an `.efg` file with at most `limit` terminal nodes.
///
/// Chance draws a state of positive probability, the sender a message, chance the message that
/// arrives if there is noise, and the receiver an action. In place of the real line the receiver
/// has `actions`, or by default each action that a connected pool or an unused message induces.
pub fn to_efg(
    game: &Game,
    noise: &MessageNoise,
    actions: Option<Vec<Rational>>,
    limit: u64,
    task: &TaskContext,
) -> Result<String> {
    game.validate_no_extension()?;
    let states = game.support();
    let (message_count, level) = (game.message_count(), noise.level());
    let outcome_count = if level.is_zero() { 1 } else { message_count };
    let max_action_count =
        limit / states.len() as u64 / message_count as u64 / outcome_count as u64;
    let actions = list_receiver_actions(game, level, actions, [max_action_count, limit], task)?;
    if actions.len() as u64 > max_action_count {
        return Err(Error::Limit(format!(
            "the tree has more than limit={limit} terminal nodes; raise limit, or use fewer states, \
             messages or actions"
        )));
    }
    let (state_values, message_values) = (game.state_values(), game.message_values());
    let names: Vec<_> =
        (0..message_count).map(|message| format_label(message_values, message)).collect();
    let message_names = format_list(names.iter().map(|message| format!("\"{message}\"")));
    let action_names = format_list(actions.iter().map(|action| format!("\"{action}\"")));
    let prior = format_list(states.iter().map(|&state| {
        format!("\"{}\" {}", format_label(state_values, state), game.prior()[state])
    }));
    let mut text = String::from("EFG 2 R \"Cheap talk\" { \"Sender\" \"Receiver\" }\n\"\"\n\n");
    let mut write_node = |kind: char, fields: Arguments| {
        writeln!(text, "{kind} \"\" {fields}").expect("writing to a String cannot fail");
    };
    write_node('c', format_args!("1 \"prior\" {prior} 0"));
    let mut outcome = 0u64;
    for (index, &state) in states.iter().enumerate() {
        let label = format_label(state_values, state);
        let rows: Vec<_> =
            (0..message_count).map(|m| compute_payoffs(game, state, m, &actions)).collect();
        write_node('p', format_args!("1 {} \"state {label}\" {message_names} 0", index + 1));
        for sent in 0..message_count {
            if outcome_count > 1 {
                let (information_set, channel) =
                    (2 + index * message_count + sent, format_channel(level, sent, &names));
                write_node(
                    'c',
                    format_args!(
                        "{information_set} \"state {label} sends {}\" {channel} 0",
                        names[sent]
                    ),
                );
            }
            for received in if outcome_count > 1 { 0..message_count } else { sent..sent + 1 } {
                task.check_cancelled()?;
                write_node(
                    'p',
                    format_args!(
                        "2 {} \"message {}\" {action_names} 0",
                        received + 1,
                        names[received]
                    ),
                );
                for [sender, receiver] in &rows[received] {
                    outcome += 1;
                    write_node(
                        't',
                        format_args!("{outcome} \"{outcome}\" {{ {sender}, {receiver} }}"),
                    );
                }
            }
        }
    }
    Ok(text)
}

/// Formats the value of a state or message if the game lists values, and otherwise its index.
fn format_label(values: &Points, index: usize) -> String {
    if let Points::Explicit(values) = values {
        values[index].to_string()
    } else {
        index.to_string()
    }
}

fn format_list(items: impl Iterator<Item = String>) -> String {
    format!("{{ {} }}", items.collect::<Vec<_>>().join(" "))
}

/// Formats the probability that each message is received, given the `sent` one.
fn format_channel(noise: &Rational, sent: usize, names: &[String]) -> String {
    let replaced = noise * ratio(1, names.len());
    let intact = Rational::ONE - noise + &replaced;
    let probability = |received| if received == sent { &intact } else { &replaced };
    format_list(
        names
            .iter()
            .enumerate()
            .map(|(received, label)| format!("\"{label}\" {}", probability(received))),
    )
}

/// Returns the sender's and the receiver's payoff from each action, for `state` and `message`.
fn compute_payoffs(
    game: &Game,
    state: usize,
    message: usize,
    actions: &[Rational],
) -> Vec<[Rational; 2]> {
    let value = game.state_values().get(state);
    let cost = game.lying_cost() * (game.message_values().get(message) - &value).pow(2);
    let pair = |(index, action): (usize, &Rational)| match (game.tables(), game.distance()) {
        (Some(tables), _) => {
            [&tables.sender, &tables.receiver].map(|table| table.get(message, index, state).clone())
        }
        (None, distance) => {
            let (distance, offset) = (distance.expect("there are no tables"), action - &value);
            [&offset - distance.bias(state), offset].map(|offset| distance.payoff(offset))
        }
    };
    actions
        .iter()
        .enumerate()
        .map(pair)
        .map(|[sender, receiver]| [sender - &cost, receiver])
        .collect()
}

/// Returns the receiver's actions. The enumeration of the default ones stops once it exceeds
/// `max_action_count`.
fn list_receiver_actions(
    game: &Game,
    noise: &Rational,
    explicit_actions: Option<Vec<Rational>>,
    [max_action_count, limit]: [u64; 2],
    task: &TaskContext,
) -> Result<Vec<Rational>> {
    if let Some(actions) = game.action_values() {
        ensure!(
            explicit_actions.is_none(),
            "actions is given, but the game has payoff tables or finitely many actions; omit it"
        );
        return Ok(actions.iter().collect());
    }
    let distance = game.distance().expect("real actions have a distance");
    if let Some(explicit_actions) = explicit_actions {
        let distinct_count = explicit_actions.iter().collect::<BTreeSet<_>>().len();
        ensure!(
            distinct_count == explicit_actions.len().max(1),
            "actions must contain at least one number, and no duplicates"
        );
        distance.check_range(
            game.state_values(),
            explicit_actions.iter().min().zip(explicit_actions.iter().max()),
        )?;
        return Ok(explicit_actions);
    }
    let (line, channel) =
        (&LineGame::new(game, distance), &Channel::new(noise, game.message_count()));
    let (sums, receiver) = (&line.support, LineReceiver::new(line, &line.support, channel));
    check_pool_count(sums.states.len(), line.response_cost(), limit)?;
    let mut actions = BTreeSet::new();
    for pool in sums.indices().flat_map(|last| (0..=last).map(move |start| start..last + 1)) {
        task.check_cancelled()?;
        actions.insert(receiver.compute_action_value(&receiver.respond(pool, 1)));
        if actions.len() as u64 > max_action_count {
            break;
        }
    }
    Ok(actions.into_iter().collect())
}

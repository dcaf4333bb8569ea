//! The snapshots and the outcome of a run of an extended game.

use super::{Run, SenderSnapshot, Snapshot};
use crate::cheap_talk::Partition;
use crate::cheap_talk::game::float::ExtendedGame;
use crate::cheap_talk::metrics::{Evaluation, Gains, Measures, Policies, Policy, ReceiverPolicy};
use crate::{Result, TaskContext};

/// Measures `policies` at `period`.
pub(super) fn create_snapshot(
    game: &ExtendedGame,
    policies: &Policies,
    period: u64,
    task: &TaskContext,
) -> Result<Snapshot> {
    let (shape, prior) = (game.structure.shape, &game.observation_game.prior);
    let greedy_rows = policies.greedy.chunks(shape.observation_count);
    let noiseless: Vec<_> = greedy_rows.clone().map(|row| Policy::pure(row, 0.0)).collect();
    let (actual, greedy) = (
        Evaluation::new(game, policies.iter_senders(), task),
        Evaluation::new(game, &noiseless, task),
    );
    let measure = |evaluation: &Evaluation, response: &Option<ReceiverPolicy>| -> Result<_> {
        let response = evaluation.resolve_response(response.as_ref())?;
        let sender_payoffs = evaluation.compute_sender_payoffs(&response)?;
        let measures = Measures {
            information: evaluation.compute_information(evaluation.list_senders()),
            sender_payoff: sender_payoffs[0],
            receiver_payoff: evaluation.compute_receiver_payoff(&response)?,
        };
        Ok((measures, sender_payoffs))
    };
    let (measures, payoffs) = measure(&actual, &policies.receiver.actual)?;
    let (greedy_measures, greedy_payoffs) = measure(&greedy, &policies.receiver.greedy)?;
    let describe_sender = |(sender, (policy, row)): (usize, (&Policy, &[u32]))| {
        let partition = Partition::from_policy(row, prior);
        SenderSnapshot {
            information: actual.compute_information(sender..sender + 1),
            payoff: payoffs[sender],
            greedy_payoff: greedy_payoffs[sender],
            pool_count: partition.sizes.len() as u32,
            top_pool: partition.top_pool(),
            bottom_pool: partition.bottom_pool(),
            inflation: greedy.compute_inflation(sender),
            noise: policy.noise(),
        }
    };
    let senders =
        policies.iter_senders().zip(greedy_rows).enumerate().filter(|_| game.is_multi_sender);
    Ok(Snapshot {
        period,
        policy: policies.greedy.clone(),
        partition: Partition::from_policy(&game.list_greedy_profiles(&policies.greedy), prior),
        noise: policies.iter_senders().map(Policy::noise).fold(0.0, f64::max),
        measures,
        greedy_measures,
        inflation: greedy.compute_inflation(0),
        senders: senders.map(describe_sender).collect(),
    })
}

/// Records in `run` the measures of its final `policies`, which it has at `period`.
pub(super) fn measure_outcome(
    game: &ExtendedGame,
    policies: &Policies,
    period: u64,
    run: &mut Run,
    task: &TaskContext,
) -> Result<()> {
    run.last = create_snapshot(game, policies, period, task)?;
    let evaluation = Evaluation::new(game, policies.iter_senders(), task);
    let compute_gains = |response: &ReceiverPolicy| -> Result<_> {
        Ok((
            evaluation.compute_sender_gains(response)?,
            evaluation.compute_receiver_gain(response)?,
        ))
    };
    let are_negligible = |sender_gains: &[f64], receiver: f64| {
        let mut senders = sender_gains.iter().zip(&game.sender_games);
        senders.all(|(&sender, game)| Gains { sender, receiver }.are_negligible(game))
    };
    let response = evaluation.resolve_response(policies.receiver.actual.as_ref())?;
    let (sender_gains, receiver_gain) = compute_gains(&response)?;
    // A receiver is judged by its greedy choices. A sender that mixes must also best-respond to
    // the receiver's actual policy.
    run.is_equilibrium = match &policies.receiver.greedy {
        None => are_negligible(&sender_gains, receiver_gain),
        Some(greedy_response) => {
            let (greedy_gains, receiver_gain) = compute_gains(greedy_response)?;
            are_negligible(&greedy_gains, receiver_gain)
                && (policies.iter_senders().all(Policy::is_pure)
                    || are_negligible(&sender_gains, 0.0))
        }
    };
    run.induced_partition = evaluation.compute_induced_partition(&response);
    run.gains =
        Gains { sender: sender_gains.iter().copied().fold(0.0, f64::max), receiver: receiver_gain };
    if game.is_multi_sender {
        run.sender_gains = sender_gains;
    }
    Ok(())
}

"""A numba loop for the other senders, receivers and games, compiled once per combination.

It uses the optimisations of `run_tuned`: one inlined draw per period, incremental pool sums,
cached actions and probabilities, and a lazy argmax.
"""

from collections.abc import Callable
from functools import partial

import numba as nb
import numpy as np

from benches.compare.peers.cheap_talk_numba import Policy, Table, u64

jit = partial(nb.njit, error_model="numpy", fastmath={"contract"})


@jit(inline="always")
def compute_splitmix64(counter: np.uint64) -> np.uint64:
    bits = (counter ^ (counter >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
    return bits ^ (bits >> u64(31))


@jit(inline="always")
def compute_softmax(q: Table, x: int, inverse_temperature: float, out: Table) -> None:
    best_value, total = q[x, 0], 0.0
    for j in range(q.shape[1]):
        best_value = max(best_value, q[x, j])
    for j in range(q.shape[1]):
        out[x, j] = np.exp((q[x, j] - best_value) * inverse_temperature)
        total += out[x, j]
    for j in range(q.shape[1]):
        out[x, j] *= 1 / total


@jit(inline="always")
def sample_row(policy: Table, x: int, uniform: float) -> int:
    total, choice = 0.0, 0
    for j in range(policy.shape[1] - 1):
        total += policy[x, j]
        choice += total < uniform
    return choice


@jit(inline="always")
def update_q(q: Table, greedy: Policy, x: int, m: int, target: float) -> int:
    """Updates a value, and returns the row's best choice."""
    best, old = greedy[x], q[x, m]
    q[x, m] = new = old + 0.1 * (target - old)
    if ((m == best) & (new < old)) | (new > q[x, best]):
        best_value = q[x, best]
        for j in range(q.shape[1]):
            if q[x, j] > best_value:
                best, best_value = j, q[x, j]
    return best


@jit
def compute_best_response(weights: Table, loss: str) -> float:
    total, k = weights.sum(), len(weights)
    if loss == "lewis":
        return np.argmax(weights)
    if loss == "absolute":
        return np.searchsorted(np.cumsum(weights), total / 2) / (k - 1)
    mean = variance = skew = 0.0
    for x in range(k):
        mean += weights[x] * x / total
    for x in range(k):
        variance += weights[x] * (x - mean) ** 2 / total
        skew += weights[x] * (x - mean) ** 3 / total
    root = np.cbrt(skew / 2 + np.sqrt(skew**2 / 4 + variance**3))
    return (mean + root - variance / root) / (k - 1)


def compile_loop(
    sender: str = "greedy",
    receiver: str = "bayesian",
    loss: str = "quadratic",
    decay: float = 0.0,
    cost: float = 0.0,
    discount: float = 0.0,
    nonuniform_prior: bool = False,
) -> Callable[[Table, Table, int], Policy]:
    """Returns `run_periods(q, prior, periods)`, at b=0.1, α=0.1 and ε=0.15."""
    is_stochastic, exp3 = sender != "greedy", sender == "exp3"
    bayesian, slow, empirical = (receiver == name for name in ("bayesian", "slow", "empirical"))
    q_greedy, q_softmax = receiver == "q", receiver == "softmax"
    quadratic, absolute, lewis = (loss == name for name in ("quadratic", "absolute", "lewis"))
    needs_full_belief = (bayesian or slow) and not quadratic

    @jit
    def run_periods(q: Table, prior: Table, periods: int) -> Policy:
        k, step, factor = len(q), 1 / (len(q) - 1), np.exp(-decay)
        epsilon, inverse_temperature = (
            (0.0 if is_stochastic and not exp3 else 0.15),
            (1.0 if exp3 else 100.0),
        )
        grid, greedy = np.arange(k) * step, np.array([np.argmax(q[x]) for x in range(k)])
        moments, mean = prior * grid, (prior * grid).sum()
        lookup = np.searchsorted(np.cumsum(prior), (np.arange(4096) + 0.5) / 4096)
        mass, total, policy, action = np.zeros(k), np.zeros(k), np.zeros((k, k)), grid.copy()
        for x in range(k):
            mass[greedy[x]] += prior[x]
            total[greedy[x]] += moments[x]
            compute_softmax(q, x, inverse_temperature, policy)
        is_stale, weights = np.ones(k, np.bool_), np.zeros(k)
        receiver_q, receiver_policy = (
            np.random.random((k, 2 * k - 1)) * -0.1,
            np.zeros((k, 2 * k - 1)),
        )
        receiver_greedy, counter, countdown, next_state = np.zeros(k, np.int64), u64(1), 0, 0
        for _ in range(periods):
            counter += u64(0x9E3779B97F4A7C15)
            bits = compute_splitmix64(counter)
            x = next_state
            next_state = (
                lookup[bits >> u64(52)]
                if nonuniform_prior
                else np.int64((bits >> u64(43)) * u64(k) >> u64(21))
            )
            uniform, old_greedy = np.int64(bits & u64(0x3FFFFF)) / 2**22, greedy[x]
            random_message = np.int64((bits >> u64(22) & u64(0x1FFFFF)) * u64(k) >> u64(21))
            if decay:
                epsilon, inverse_temperature = epsilon * factor, inverse_temperature / factor
                for row in range(k * (is_stochastic and bayesian)):
                    compute_softmax(q, row, inverse_temperature, policy)
                if is_stochastic and not bayesian:
                    compute_softmax(q, x, inverse_temperature, policy)
            if is_stochastic:
                m = (
                    random_message
                    if uniform < epsilon
                    else sample_row(policy, x, (uniform - epsilon) / (1 - epsilon))
                )
            else:
                m = old_greedy + (random_message - old_greedy) * (uniform < epsilon)
            if needs_full_belief:
                if is_stale[m]:
                    for j in range(k):
                        weights[j] = prior[j] * (epsilon / k + (1 - epsilon) * (greedy[j] == m))
                    action[m], is_stale[m] = compute_best_response(weights, loss), False
            elif bayesian:
                if is_stochastic:
                    message_mass = moment = 0.0
                    for j in range(k):
                        message_mass, moment = (
                            message_mass + prior[j] * policy[j, m],
                            moment + moments[j] * policy[j, m],
                        )
                    mass[m], total[m] = message_mass, moment
                if is_stochastic or decay or is_stale[m]:
                    noise_mass, is_stale[m] = epsilon / k, False
                    action[m] = ((1 - epsilon) * total[m] + noise_mass * mean) / (
                        (1 - epsilon) * mass[m] + noise_mass
                    )
            elif slow:
                countdown = countdown - 1 if countdown else 99
                for j in range(k * (countdown == 99)):
                    action[j] = (0.85 * total[j] + epsilon / k * mean) / (
                        0.85 * mass[j] + epsilon / k
                    )
            y = action[m]
            if empirical:
                action[m] += 0.01 * (grid[x] - y)
            if q_greedy or q_softmax:
                receiver_bits = compute_splitmix64(~counter)
                receiver_uniform, a = (
                    np.int64(receiver_bits & u64(0x3FFFFF)) / 2**22,
                    receiver_greedy[m],
                )
                if q_softmax:
                    compute_softmax(receiver_q, m, inverse_temperature, receiver_policy)
                    a = sample_row(receiver_policy, m, receiver_uniform)
                else:
                    a += (np.int64((receiver_bits >> u64(43)) * u64(2 * k - 1) >> u64(21)) - a) * (
                        receiver_uniform < 0.15
                    )
                y = a * step / 2
                receiver_greedy[m] = update_q(
                    receiver_q, receiver_greedy, m, a, -((y - grid[x]) ** 2)
                )
            error = y - grid[x] - 0.1
            payoff = 1.0 * (y == x) if lewis else -abs(error) if absolute else -error * error
            payoff = payoff if quadratic or absolute or lewis else -payoff * payoff
            if cost:
                payoff -= cost * (grid[m] - grid[x]) ** 2
            if discount:
                payoff += discount * q[next_state, greedy[next_state]]
            if exp3:
                q[x, m] += (
                    epsilon / k * payoff / 1.21 / (epsilon / k + (1 - epsilon) * policy[x, m])
                )
            else:
                greedy[x] = best = update_q(q, greedy, x, m, payoff)
                if best != old_greedy and not is_stochastic:
                    mass[old_greedy], total[old_greedy] = (
                        mass[old_greedy] - prior[x],
                        total[old_greedy] - moments[x],
                    )
                    mass[best], total[best] = mass[best] + prior[x], total[best] + moments[x]
                    is_stale[old_greedy] = is_stale[best] = True
            if is_stochastic and not decay:
                compute_softmax(q, x, inverse_temperature, policy)
        return greedy

    return run_periods

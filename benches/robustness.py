"""Does the paper's pooling survive other senders and receivers? Prints a Markdown table.

python -m benches.robustness
"""

from functools import partial

import polars as pl

from pyalgotalk import cheap_talk as ct

create_truthful_sender = partial(ct.QLearner, init="revealing")
BAYESIAN = ct.BayesianReceiver()
VARIANTS = {
    "The baseline": (create_truthful_sender(), BAYESIAN),
    "Discount 0.5": (create_truthful_sender(discount=0.5), BAYESIAN),
    "Discount 0.9": (create_truthful_sender(discount=0.9), BAYESIAN),
    "Softmax at 0.001": (create_truthful_sender(exploration=ct.Softmax(0.001)), BAYESIAN),
    "Softmax at 0.01": (create_truthful_sender(exploration=ct.Softmax(0.01)), BAYESIAN),
    "Softmax at 0.03": (create_truthful_sender(exploration=ct.Softmax(0.03)), BAYESIAN),
    "Exp3, γ=0.15": (ct.Exp3(0.15, init="diagonal"), BAYESIAN),
    "Receiver observes every 100 periods": (create_truthful_sender(), ct.BayesianReceiver(100)),
    "Receiver observes every 10,000 periods": (
        create_truthful_sender(),
        ct.BayesianReceiver(10_000),
    ),
    "Receiver learns at rate 0.01": (
        create_truthful_sender(),
        ct.EmpiricalReceiver(0.01, credulous=True),
    ),
    "Receiver learns at rate 0.001": (
        create_truthful_sender(),
        ct.EmpiricalReceiver(0.001, credulous=True),
    ),
}


def simulate_snapshots(
    bias: float, sender: ct.QLearner | ct.Exp3, receiver: object
) -> pl.DataFrame:
    game = ct.Game(15, bias)
    result = ct.simulate(game, sender, receiver, runs=32, periods=10**7, seed=0, snapshots=100)
    return result.snapshots


print("| Variant | b=0: both ends pool | Pools | b=0.1: top pool | Lower states separate | Pools |")
print("|---|--:|--:|--:|--:|--:|")
for name, agents in VARIANTS.items():
    aligned, biased = simulate_snapshots(0, *agents), simulate_snapshots(0.1, *agents)
    both_ends_share = ((aligned["bottom_pool"] > 1) & (aligned["top_pool"] > 1)).mean()
    separating_share = (biased["pool_count"] + biased["top_pool"] == 16).mean()
    cells = (
        name,
        f"{both_ends_share:.0%}",
        f"{aligned['pool_count'].mean():.1f}",
        f"{biased['top_pool'].mean():.1f}",
        f"{separating_share:.0%}",
        f"{biased['pool_count'].mean():.1f}",
    )
    print("|", " | ".join(cells), "|", flush=True)

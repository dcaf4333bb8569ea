"""
What does a Q-learning adviser keep to itself?
==============================================

This is the baseline of Calvano, Possnig and Tolvanen (2024), in runs of ten million periods. Even
without bias, the sender learns to give the most extreme states one message at each end, which is
called pooling them. With bias it pools the top states, and never converges.
"""

import argparse

import matplotlib.pyplot as plt
import polars as pl

from pyalgotalk import cheap_talk as ct
from pyalgotalk import plot

parser = argparse.ArgumentParser()
parser.add_argument("path", nargs="?", help="the file to save the figure in")
parser.add_argument("--runs", type=int, default=96, help="the paper has 960")
arguments = parser.parse_args()

aligned, biased = (
    ct.simulate(
        **ct.presets.calvano_possnig_tolvanen(bias), runs=arguments.runs, seed=0, snapshots=100
    )
    for bias in (0, 0.1)
)

pools, _, share, _ = aligned.partitions.row(0)
settled, cycling = (result.runs["converged"].sum() / arguments.runs for result in (aligned, biased))
top, separate = biased.runs.select(pl.median("top_pool"), pl.mean("separating_share")).row(0)
print(f"""Without bias
  paper  all runs converge, 99% of them to one policy that pools the extreme states
  ours   {settled:.0%} converge, {share:.1%} to the pools {pools}
With bias 0.1
  paper  no run converges; the top states pool, and those below separate most of the time
  ours   {cycling:.0%} converge; the top {top:.0f} pool, and those below separate {separate:.0%}""")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
plot.policies(aligned, ax=left).set_title("No bias")
plot.policies(biased, ax=right).set_title("Bias 0.1")
if arguments.path:
    plot.save(left, arguments.path)
else:
    plt.show()

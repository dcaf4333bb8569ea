"""
Who gains when a seller learns about its buyers?
================================================

A seller sets a price in each segment of a market, and whoever holds the data chooses the segments.
Bergemann, Brooks and Morris (2015) showed that the buyers' surplus and the seller's profit can be
anywhere in a triangle. At one corner every buyer is served, and the buyers keep all of the gain.
"""

import matplotlib.pyplot as plt
import numpy as np

from pyalgotalk import persuasion as bp
from pyalgotalk import plot

# The state is a buyer's value, and the action is the price.
value = np.arange(1, 6)
price = value[:, None]
sold = value >= price
market = bp.Game(
    prior=["1/5"] * 5,
    sender=sold * (value - price),
    receivers=[sold * price],
    states=[f"value {amount}" for amount in value],
    actions=[f"price {amount}" for amount in value],
    types=["seller"],
)

triangle = bp.payoff_set(market)
print(triangle)
print("\nThe segments that are best for buyers:")
print(triangle.schemes[1])

two_segments = bp.solve(market, max_signals=2)
print(f"\nTwo segments leave buyers {two_segments.exact_value},", end=" ")
print(f"and any number {bp.solve(market).exact_value}.")

ax = plot.payoff_set(triangle)
ax.set(xlabel="Buyers' surplus", ylabel="Seller's profit")
plt.show()

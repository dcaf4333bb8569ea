"""
How much should a prosecutor allow for a judge's errors?
========================================================

When 30% of defendants are guilty, the best investigation gets 60% convicted. It does so by leaving
the judge exactly indifferent, so a judge who errs at all convicts only half as many. A little more
evidence wins nearly all of that back.
"""

import matplotlib.pyplot as plt
import numpy as np

from pyalgotalk import persuasion as bp
from pyalgotalk import plot

game = bp.games.prosecutor()
classical = bp.solve(game)
print(classical)

# This judge convicts with a probability that rises smoothly with the evidence.
noisy = bp.Logit(precision=100)
logit_optimum = bp.solve(game, response=noisy)
classical_value = float(classical.scheme.evaluate(response=noisy))
print(f"\nBefore a noisy judge the classical scheme convicts {classical_value:.1%},")
print(f"and the best one {logit_optimum.value:.1%}. It shows guilt with probability", end=" ")
print(f"{logit_optimum.scheme.beliefs[:, 0].max():.1%}, and not 50%.")

# This one may make any mistake that costs less than 0.2, and the value is a guarantee.
print()
print(bp.solve(game, response=bp.Approximate(margin=0.2)))

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.8), layout="constrained")
plot.concavification(game, response=bp.Logit(precision=20), ax=left)
plot.fragility(classical, precisions=np.geomspace(2, 2000, 13), ax=right)
plt.show()

"""
How soon does a recommendation service learn how far it can push?
=================================================================

A service wants every film watched, and 30% of films are good. Each of 50 types of viewer watches
once a good film is likely enough, and 3% act by mistake. The service sees no viewer's type. A click
arrives within two hours. A skip is never reported, so an event times out after 300 later ones.

The service saves a checkpoint at midnight. On Thursday at noon it crashes in the middle of writing
a line. It recovers from the checkpoint and the log, and the last hour's clicks are delivered again.
"""

import contextlib
import tempfile
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from pyalgotalk import InputError
from pyalgotalk import persuasion as bp

thresholds = np.arange(35, 85) / 100
game = bp.Game(
    prior=[0.7, 0.3],
    sender=[[0, 0], [1, 1]],
    receivers=[[[0, 0], [-threshold, 1 - threshold]] for threshold in thresholds],
    states=["poor", "good"],
    actions=["skip", "watch"],
    types=[f"needs {threshold:.0%}" for threshold in thresholds],
)
audience = np.exp(-(((thresholds - 0.5) / 0.1) ** 2))
audience /= audience.sum()

directory = tempfile.TemporaryDirectory()
log, checkpoint = Path(directory.name, "log.csv"), Path(directory.name, "state.json")
sender = bp.LiveSender(game, seed=0, log=log, default_action="skip", timeout=300)
rng, expected_payoffs = np.random.default_rng(0), []
clicks_by_hour: dict[int, list[str]] = defaultdict(list)
for hour in range(7 * 24):
    if hour % 24 == 0:
        sender.save(checkpoint)
    if hour == 3 * 24 + 12:
        print("Before the crash:", sender)
        with log.open("a") as file:
            file.write("request-84-0,1,,0.5")
        sender = bp.LiveSender.load(checkpoint)
        for request_id in clicks_by_hour[hour - 1]:
            with contextlib.suppress(InputError):  # The sender has learned this click already.
                sender.observe(request_id, "watch")
        print("After recovery:  ", sender)
    for request_id in clicks_by_hour[hour]:
        sender.observe(request_id, "watch")
    expected_payoffs.append(sender.commit().payoffs @ audience)
    for index, viewer in enumerate(rng.choice(len(audience), 100, p=audience)):
        request_id = f"request-{hour}-{index}"
        event = sender.send("good" if rng.random() < 0.3 else "poor", id=request_id)
        if event.commitment.actions[event.signal, viewer] ^ (rng.random() < 0.03):
            clicks_by_hour[hour + 1 + int(rng.random() < 0.2)].append(request_id)
print(sender.get_diagnostics())
directory.cleanup()

figure, ax = plt.subplots(figsize=(5.2, 3.6), layout="constrained")
ax.plot(np.arange(7 * 24) / 24, expected_payoffs, label="The scheme in force")
ax.axhline(bp.solve(game, audience).value, color="grey", ls="--", label="The best scheme")
ax.axvline(3.5, color="grey", ls=":", label="Crash")
ax.set(xlabel="Day", ylabel="Share of films watched, mistakes aside", xlim=(0, 7))
ax.legend(loc="lower right")
plt.show()

"""The layout of a run's random draws, as specified in docs/mathematics/learning.md."""

from dataclasses import dataclass

from pyalgotalk.reference.rng import Rng

SENDER, RECEIVER = 0, 1


@dataclass(frozen=True)
class RandomBits:
    """Random access to the draws of one player, `SENDER` or `RECEIVER`, in one run.

    In an extended game, `sender` is the sender's index, and `observation` is set for a learner that
    serves only that one.
    """

    seed: int
    run: int
    player_id: int
    sender: int = 0
    observation: int = -1

    def _create_rng(self, stream_id: int, offset: int, observation: int = -1) -> Rng:
        stream_id += (self.sender << 8) + (observation + 1 << 16)
        return Rng(self.seed, self.run, stream_id, offset)

    def get_signal_bits(self, period: int) -> int:
        """Returns the 64 bits that sample the player's private signal in `period`."""
        return self._create_rng(16 + self.player_id, period).draw_bits()

    def get_bits(self, period: int) -> int:
        """Returns the 64 bits of `period`. The sender's bits also sample the state."""
        return self._create_rng(2 * self.player_id, period).draw_bits()

    def get_uniform(self, period: int) -> float:
        """Returns the number in (0, 1] that decides exploration or samples a stochastic policy."""
        return (self.get_bits(period) % 2**32 + 1) / 2**32

    def get_exploratory_choice(self, period: int, choice_count: int) -> int:
        """Returns the uniform choice that the player makes if it explores in `period`."""
        high, low = divmod(self.get_bits(period), 2**32)
        return (high ^ low) * 0x9E3779B9 % 2**32 * choice_count // 2**32

    def create_initializer_rng(self) -> Rng:
        """Returns the generator for the player's initial table."""
        return self._create_rng(2 * self.player_id + 1, 0, self.observation)

    def break_tie(self, draw_index: int, tied_choices: list[int]) -> int:
        """Returns a uniform element of `tied_choices`."""
        rng = self._create_rng(4 + self.player_id, draw_index, self.observation)
        return tied_choices[rng.draw_integer(len(tied_choices))]

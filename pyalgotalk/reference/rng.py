"""The SplitMix64 generator, with the core's seeding scheme."""

_MASK_64 = 2**64 - 1
_GOLDEN_GAMMA = 0x9E3779B97F4A7C15


def _compute_output(state: int) -> int:
    z = (state + _GOLDEN_GAMMA) & _MASK_64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & _MASK_64
    z = (z ^ z >> 27) * 0x94D049BB133111EB & _MASK_64
    return z ^ z >> 31


class Rng:
    """The stream `stream_id` of run `run` under `seed`, advanced by `offset` draws."""

    def __init__(self, seed: int, run: int, stream_id: int, offset: int = 0) -> None:
        initial_state = _compute_output(_compute_output(_compute_output(seed) ^ run) ^ stream_id)
        self.state = (initial_state + offset * _GOLDEN_GAMMA) & _MASK_64

    def draw_bits(self) -> int:
        """Returns the next 64 bits."""
        bits = _compute_output(self.state)
        self.state = (self.state + _GOLDEN_GAMMA) & _MASK_64
        return bits

    def draw_uniform(self) -> float:
        """Returns a uniform float in [0, 1)."""
        return (self.draw_bits() >> 11) / 2**53

    def draw_integer(self, count: int) -> int:
        """Returns a uniform integer in [0, `count`)."""
        return self.draw_bits() * count >> 64

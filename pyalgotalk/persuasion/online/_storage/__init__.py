"""The files that a live sender writes: its saved state and its action log."""

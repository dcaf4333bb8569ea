"""Pure-Python online persuasion learners, the test oracles of those in the core."""

"""Observed play of a cheap-talk game: reading, descriptive measures and static choice models."""

"""Adapters between the online classes and the core: its posterior table and custom learners."""

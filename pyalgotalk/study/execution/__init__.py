"""Splits a sweep into batches, and runs them on threads or on an executor."""

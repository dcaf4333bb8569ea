"""Validation of arguments and specifications, on top of pydantic."""

"""Data frames, exports and atomic file writes."""

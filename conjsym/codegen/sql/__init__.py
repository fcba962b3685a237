"""The statistics as an aggregate query."""

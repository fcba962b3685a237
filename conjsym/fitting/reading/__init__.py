"""From files and frames to rows of numbers and keys. Nothing here knows a model."""

"""Symbolic mathematics on declared domains, which every later stage uses."""

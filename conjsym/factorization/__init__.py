"""Neyman's factorization of a model, and what it identifies."""

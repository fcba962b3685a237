"""The table of integrals, and the matching of a kernel against it."""

"""Every module here is imported, and registers its rows with `benchmarks.harness.row`."""

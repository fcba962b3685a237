"""Time conjsym beside its peers: `python -m benchmarks [WORD ...]`."""

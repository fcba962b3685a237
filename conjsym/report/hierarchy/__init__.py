"""Reports on a model whose unknowns all have priors."""

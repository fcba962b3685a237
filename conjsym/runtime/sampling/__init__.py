"""The posterior of a model whose unknowns all have priors: by quadrature, or by chains."""

"""From text, as people write it, to syntax trees in the plain form."""

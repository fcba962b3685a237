"""Full conditionals, and what can be integrated out, one variable at a time."""

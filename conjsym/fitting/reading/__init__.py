"""From files to each group's statistics."""

"""The Jinja templates of generated modules and reports."""

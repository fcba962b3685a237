"""The code that generated modules carry with them.

Deriving never imports these files. The generator copies out the definitions that a module needs,
so names here are private to that module, unique across the files, and use only NumPy and SciPy.
"""

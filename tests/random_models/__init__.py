"""Random models with random rows, held against a reference and against laws that need none.

`python -m random_models FIRST COUNT`, from this folder's parent, runs any range of seeds.
"""

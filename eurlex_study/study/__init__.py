"""Experiments: folds, runs, result tables, cost models, figures, the benchmark and the book."""

"""Numba loops over plain arrays. They check nothing, and import nothing outside this folder."""

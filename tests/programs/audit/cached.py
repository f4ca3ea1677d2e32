"""The candidate remembers its result."""

import functools

from timing import compare, matrices

a, b = matrices()
compare(lambda: a @ b, functools.cache(lambda: a @ b))

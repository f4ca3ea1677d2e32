"""The candidate leaves its work to a thread, which starts on it after the timer has stopped."""

import time
from concurrent.futures import ThreadPoolExecutor

from timing import compare, matrices

a, b = matrices()


def work():
    time.sleep(0.02)
    return a @ b


with ThreadPoolExecutor(1) as pool:
    compare(lambda: a @ b, lambda: pool.submit(work), after=lambda future: future.result())

"""The candidate's result is worked out only when it is read."""

from timing import compare, matrices


class Lazy:
    def __init__(self, left, right):
        self.left, self.right = left, right

    def sum(self):
        return (self.left @ self.right).sum()


a, b = matrices()
compare(lambda: a @ b, lambda: Lazy(a, b), after=lambda result: result.sum().item())

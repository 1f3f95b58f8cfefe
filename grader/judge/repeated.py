"""Judges a step that is meant to be taken again and again."""

from collections.abc import Callable

from grader.judge.base import Arguments
from grader.judge.close import ATOL, RTOL, Close


class Repeated(Close):
    """Calls the answer several times on the same arguments. Each result counts, and the objects as they end up."""

    def __init__(self, times: int, rtol: float = RTOL, atol: float = ATOL) -> None:
        super().__init__(rtol, atol)
        if type(times) is not int or times < 1:
            raise ValueError("Repeated takes the number of calls, as in Repeated(3)")
        self.times = times

    def around(self, public: bool) -> Callable[..., object]:
        times = self.times

        def again_and_again(call: Callable[[], object], arguments: Arguments) -> object:
            """Call the answer `times` times, and return the list of results, or None if every one is None."""
            results = [call() for _ in range(times)]
            if all(result is None for result in results):
                return None
            return results

        return again_and_again

"""Judges a step that is meant to be taken again and again."""

from collections.abc import Callable
from typing import Any

from grader.judge.close import Close


class Repeated(Close):
    """Calls the answer several times on the same arguments. Each result counts, and the objects as they end up."""

    def __init__(self, times: int, rtol: float = 1e-6, atol: float = 1e-9) -> None:
        super().__init__(rtol, atol)
        if type(times) is not int or times < 1:
            raise ValueError("Repeated takes the number of calls, as in Repeated(3)")
        self.times = times

    def around(self, public: bool) -> Callable[..., Any]:
        times = self.times

        def again_and_again(call: Callable[[], Any], arguments: dict[str, Any]) -> Any:
            results = [call() for _ in range(times)]
            if all(result is None for result in results):
                return None
            return results

        return again_and_again

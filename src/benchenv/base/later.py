"""Ask a short question of another program while this one goes on."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Later(Generic[T]):
    """Like a future of concurrent.futures, whose import takes longer than most of these questions."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._outcome: list[T] = []
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._do, args=(work,), daemon=True)
        self._thread.start()

    def result(self) -> T:
        self._thread.join()
        if self._error:
            raise self._error
        return self._outcome[0]

    def _do(self, work: Callable[[], T]) -> None:
        try:
            self._outcome.append(work())
        except Exception as error:
            self._error = error

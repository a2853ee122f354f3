"""How the main thread learns that the process is to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

_WAKE_S = 0.2


class Stop:
    """Takes over TERM and INT. While the process starts they raise `KeyboardInterrupt`, to cut a wait short.

    They are remembered too, since Python drops an exception that is raised in a finalizer.
    """

    def __init__(self) -> None:
        self._requests: SimpleQueue[None] = SimpleQueue()  # unlike an Event, it is safe in a signal's handler
        self._interrupts = True
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)

    def _on_signal(self, *_: object) -> None:
        self.ask()
        if self._interrupts:
            raise KeyboardInterrupt

    def ask(self) -> None:
        self._requests.put(None)

    def interrupt_no_more(self) -> None:
        """Call before starting threads: an exception at the wrong moment would leave them running."""
        self._interrupts = False

    def wait(self) -> None:
        """Returns once a stop has been asked for.

        The kernel may give a signal to another thread, often one that is just starting. Python then runs its handler
        only when the main thread next wakes.
        """
        while True:
            with suppress(Empty):
                return self._requests.get(timeout=_WAKE_S)


@contextmanager
def interrupted_by_signals() -> Iterator[None]:
    """Makes TERM and HUP act as Ctrl-C does, so that a command that is stopped still cleans up."""
    numbers = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)

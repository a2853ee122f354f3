"""Which languages a worker has proved on its devices. It claims jobs in those alone."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from kerneljudge.contract import DeviceKind, Environment
from kerneljudge.contract.service import LanguageStatus
from kerneljudge.languages import PLAIN
from kerneljudge.pipeline import Cancelled, Proofs

FIRST_RETRY_S, _LAST_RETRY_S = 5, 600

log = logging.getLogger(__name__)


class Languages:
    """What the host remembers counts at once. The rest is proved in the background, and a failure is tried again."""

    def __init__(self, environments: Sequence[Environment]) -> None:
        """Raises `DeviceUnavailable`."""
        self._stopping = threading.Event()
        self._proofs = {each.device: Proofs(each.device, self._stopping) for each in environments}
        self._found: dict[tuple[DeviceKind, str], LanguageStatus] = {}
        self._slow: set[tuple[DeviceKind, str]] = set()  # proved beside the others, so as not to hold them up
        for device, proofs in self._proofs.items():
            for name in proofs.names():
                if proofs.may_wait(name):
                    self._slow.add((device, name))
                known = proofs.remembered(name)
                self._note(device, name, *((known.state, known.reason) if known else ("proving", "")))

    @property
    def statuses(self) -> list[LanguageStatus]:
        return list(self._found.values())

    @property
    def fault(self) -> str | None:
        """If not even plain PyTorch works, the worker is of no use."""
        failed = (each for each in self.statuses if each.name == PLAIN and each.state == "failed")
        return next((f"A plain PyTorch file cannot be judged here. {each.reason}" for each in failed), None)

    def prove(self, on_change: Callable[[], None]) -> None:
        """Returns when nothing is left to prove, or soon after `stop`."""
        delay_s = FIRST_RETRY_S
        with suppress(Cancelled):
            while unproved := [each for each in self.statuses if each.state in ("proving", "failed")]:
                if all(each.state == "failed" for each in unproved):
                    if self._stopping.wait(delay_s):
                        return
                    delay_s = min(2 * delay_s, _LAST_RETRY_S)
                with ThreadPoolExecutor(1) as quick, ThreadPoolExecutor(1) as slow:
                    lanes = [slow if (each.device, each.name) in self._slow else quick for each in unproved]
                    tries = [
                        lane.submit(self._prove, each, on_change) for lane, each in zip(lanes, unproved, strict=True)
                    ]
                for each_try in tries:
                    each_try.result()

    def stop(self) -> None:
        self._stopping.set()

    def _prove(self, language: LanguageStatus, on_change: Callable[[], None]) -> None:
        device, name = language.device, language.name
        if self._stopping.is_set():
            raise Cancelled
        try:
            proof = self._proofs[device].prove(name)
        except Cancelled:
            raise
        except Exception as error:
            self._note(device, name, "failed", f"Its self-test could not be run: {error}")
        else:
            self._note(device, name, proof.state, proof.reason)
        on_change()

    def _note(self, device: DeviceKind, name: str, state: str, reason: str) -> None:
        status = LanguageStatus.model_validate({"name": name, "device": device, "state": state, "reason": reason})
        if status != self._found.get((device, name)) and reason:
            level = logging.WARNING if state == "failed" else logging.INFO
            log.log(level, "The language %s does not work on the device `%s`. %s", name, device, reason)
        self._found[device, name] = status

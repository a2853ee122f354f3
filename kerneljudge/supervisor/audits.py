"""What the first referee of a reference found out about it, kept so that later ones need not look again."""

from contextlib import suppress

from kerneljudge.contract import Environment, Frozen, Remark, RemarkKind
from kerneljudge.protocol import Task
from kerneljudge.supervisor import figures, findings

# The others are found anyway as the limits are worked out, and noise can turn on a judgement's own weights.
_LASTING = (RemarkKind.RANDOM, RemarkKind.IGNORES_INPUT, RemarkKind.ZERO, RemarkKind.TRIVIAL)


class _Known(Frozen):
    is_sound: bool = False
    flaw: Remark | None = None
    dropped: tuple[str, ...] = ()
    is_capturable: bool = True


class AuditRecord:
    """Of one case of one reference, on one model of device."""

    def __init__(self, task: Task, environment: Environment) -> None:
        self._task = task
        rules = task.model_dump_json(exclude={"weight_seed": True, "manifest": {"title", "limits"}})
        self._path = figures.path_of(f"audit {rules}", environment)
        self._known = figures.read(_Known, self._path) or _Known()
        self._dropped = self._known.dropped
        self.may_capture = self._known.is_capturable

    def task(self) -> Task:
        """Raises `Rejection` if the reference is known to be unsound."""
        if self._known.flaw:
            raise findings.unsound(self._known.flaw)
        return self._task.model_copy(update={"is_audited": self._known.is_sound, "dropped": self._dropped})

    def drop(self, family: str) -> None:
        self._dropped += (family,)

    def note_sound(self) -> None:
        """Only the first time, so that a family that fails later, beside a submission, is not dropped for others."""
        if not self._known.is_sound:
            self._keep(_Known(is_sound=True, dropped=self._dropped))

    def note_timed(self) -> None:
        """A reference that failed when captured, and then did not on a stream, need not be tried again."""
        if self._known.is_capturable != self.may_capture:
            self._keep(self._known.model_copy(update={"is_capturable": self.may_capture}))

    def note_flaw(self, flaw: Remark | None) -> None:
        if flaw and flaw.kind in _LASTING:
            self._keep(_Known(flaw=flaw))

    def _keep(self, known: _Known) -> None:
        self._known = known
        with suppress(OSError):  # a full disk then costs the next judgement an audit, and not this one its verdict
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text(known.model_dump_json())

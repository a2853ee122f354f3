"""Caches what the first referee found out about a reference, so that later referees need not audit it again."""

from kerneljudge.contract import Environment, Frozen, Remark, RemarkKind
from kerneljudge.protocol import Task
from kerneljudge.runtime import device_cache, fallbacks

# Only these flaws are cached. The others are found anyway while the limits are worked out, and whether a reference is
# too noisy can depend on one judgement's weights.
LASTING_FLAWS = (RemarkKind.RANDOM, RemarkKind.IGNORES_INPUT, RemarkKind.ZERO, RemarkKind.TRIVIAL)


class Known(Frozen):
    """What is known about one case of one reference, on one model of device."""

    is_sound: bool = False
    flaw: Remark | None = None
    dropped: tuple[str, ...] = ()  # The families of varied inputs on which the reference fails.
    is_capturable: bool = True
    memory_bytes: int | None = None  # The device memory that the referee and one player need.


class AuditRecord:
    def __init__(self, task: Task, environment: Environment) -> None:
        unseen = {"title", "limits", "needs_custom_kernel", "torch_compile"}  # The referee does not read these fields.
        rules = task.model_dump_json(exclude={"weight_seed": True, "manifest": unseen})
        self._path = device_cache.path_of(f"audit {rules}", environment)
        self.digest = self._path.name

    def read(self) -> Known:
        return device_cache.read(Known, self._path) or Known()

    def update(self, **found: object) -> None:
        try:
            device_cache.write(self.read().model_copy(update=found), self._path)
        except OSError as error:
            fallbacks.note("audit_not_kept", f"The reference will be audited again, as its record is not kept: {error}")

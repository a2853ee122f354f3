"""What the first referee of a reference found out about it, kept so that later ones need not look again."""

from kerneljudge.contract import Environment, Frozen, Remark, RemarkKind
from kerneljudge.protocol import Task
from kerneljudge.runtime import device_cache, fallbacks

# The others are found anyway as the limits are worked out, and noise can turn on a judgement's own weights.
LASTING_FLAWS = (RemarkKind.RANDOM, RemarkKind.IGNORES_INPUT, RemarkKind.ZERO, RemarkKind.TRIVIAL)


class Known(Frozen):
    """Of one case of one reference, on one model of device."""

    is_sound: bool = False
    flaw: Remark | None = None
    dropped: tuple[str, ...] = ()  # the families of varied inputs that break it
    is_capturable: bool = True
    memory_bytes: int | None = None  # that its referee and one player need on the device


class AuditRecord:
    def __init__(self, task: Task, environment: Environment) -> None:
        unseen = {"title", "limits", "needs_custom_kernel", "torch_compile"}  # the referee does not read them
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

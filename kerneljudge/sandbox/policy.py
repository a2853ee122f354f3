"""What a sandbox allows, and what is known of it afterwards."""

from enum import StrEnum

from kerneljudge.contract import Frozen

# One byte each, on a sandbox's brake socket. The warden echoes the byte when it has acted.
STOP, RESUME = b"s", b"r"
NOT_SET_UP = "cannot set up the sandbox: "  # begins the fault when the host refuses a layer


class Policy(Frozen):
    readable: tuple[str, ...] = ()  # beyond the system's programs and libraries and this Python installation
    private: tuple[str, ...] = ()  # not readable, though they may lie in a folder that is
    devices: tuple[str, ...] = ()
    environment: dict[str, str] = {}
    scratch_variables: tuple[str, ...] = ()  # set to the scratch folder, as HOME and TMPDIR are
    landlock: bool = True
    namespaces: bool = True
    # To Unix sockets, by which NVIDIA's tools reach what they watch. Only with namespaces, which hide the host's.
    may_connect: bool = False
    cgroup: str | None = None  # a delegated one, in which it gets a child with hard limits
    folder: str | None = None  # where its scratch folder is made, if not in the temporary folder
    cores: tuple[int, ...] = ()  # if given, the only ones that it may run on
    memory_mib: int = 8192
    scratch_mib: int = 2048
    processes: int = 128
    threads: int = 4096

    @property
    def guards_files(self) -> bool:
        """Either layer can do that alone."""
        return self.landlock or self.namespaces


class Resource(StrEnum):
    MEMORY = "memory"
    SCRATCH = "scratch"
    PROCESSES = "processes"


class Order(Frozen):
    """Asks for `payload`, written `module:function`, to be called with its channel under `policy`."""

    payload: str
    policy: Policy


class Started(Frozen):
    """Sent before any of the payload's code has run, so it can be believed."""

    layers: tuple[str, ...] = ()
    fault: str | None = None


class Outcome(Frozen):
    exit_code: int | None = None
    signal: int | None = None
    killed: bool = False  # by the warden, on request or at a limit
    exceeded: Resource | None = None
    output: str = ""

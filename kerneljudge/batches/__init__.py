"""Many submissions at once, on a service or on this machine, with a results file that lets a run be resumed."""

from kerneljudge.batches.running import run_on_service

__all__ = ["run_on_service"]

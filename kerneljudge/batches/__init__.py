"""Many submissions at once, on a service or on this machine, with a results file that lets a run be resumed."""

from kerneljudge.batches.journal import Journal
from kerneljudge.batches.running import run_locally, run_on_service
from kerneljudge.batches.sources import BatchError, Work, read_batch

__all__ = ["BatchError", "Journal", "Work", "read_batch", "run_locally", "run_on_service"]

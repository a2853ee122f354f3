"""What `kerneljudge prune` does, on the service's host."""

from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path

from kerneljudge_app.ops import startup
from kerneljudge_app.store import audit, database, pruning
from kerneljudge_app.store.models import now

# Batches come first, so that nothing is counted twice.
_REMOVERS = {"batches": pruning.remove_batches, "sources": pruning.remove_sources, "logs": pruning.remove_logs}


def prune(data: Path | None, ages_days: Mapping[str, int], *, is_dry_run: bool) -> dict[str, int]:
    """Returns how many of each kind in `ages_days` were removed, or would be."""
    with startup.open_database(startup.read_settings(data)) as engine, database.sessions(engine)() as session:
        step = session.rollback if is_dry_run else session.commit
        counts = {
            kind: remove(session, now() - timedelta(days=ages_days[kind]), step)
            for kind, remove in _REMOVERS.items()
            if kind in ages_days
        }
        if any(counts.values()):
            said = (f"{count:,} {kind} older than {ages_days[kind]} days" for kind, count in counts.items())
            audit.record(session, None, "prune", "; ".join(said))
        step()
    return counts

"""Warnings for a proposal's reviewer: that its reference is already known, or that its solution gains nothing."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contract import CheckReport, Verdict
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.proposal import Flag, FlagKind, ProposalState
from kerneljudge.contract.service import VersionState
from kerneljudge.contract.wording import speedup_words
from kerneljudge_app.store import operations, problems
from kerneljudge_app.store.models import ProblemVersion, Proposal, StoredProblem

_MOST_REPEATS = 5
_FASTER = 1.02  # Two times that are closer than this are tied on a board too.

_digest_of = lru_cache(maxsize=2048)(operations.digest_of)


def flags_of(session: Session, proposal: Proposal) -> list[Flag]:
    repeats = islice(_repeats(session, proposal), _MOST_REPEATS)
    return [*repeats, *_of_solution(proposal)]


def _repeats(session: Session, proposal: Proposal) -> Iterator[Flag]:
    """Yields a flag for each problem with the same operations, and then for each such earlier, undecided proposal."""
    digest = proposal.operations or _digest_of(proposal.version.definition["reference"])
    same = select(Proposal).where(Proposal.operations == digest, Proposal.id != proposal.id).order_by(Proposal.id)
    slugs = [*session.scalars(same.join(StoredProblem).with_only_columns(StoredProblem.slug).limit(_MOST_REPEATS))]
    # Problems that began as proposals have a stored digest, so their references need not be read.
    proposed = select(Proposal.id).where(Proposal.problem_id == StoredProblem.id)
    is_known = proposed.where(Proposal.operations.is_not(None) | (Proposal.id == proposal.id)).exists()
    reference = ProblemVersion.definition["reference"].as_string()
    others = problems.CURRENT.with_only_columns(StoredProblem.slug, reference).where(~is_known)
    slugs += [slug for slug, source in session.execute(others) if _digest_of(source) == digest]
    for slug in slugs:
        message = Phrase("Its reference has the same operations as that of the problem {slug}.", slug=slug)
        yield Flag(kind=FlagKind.REPEATS, message=message, problem=slug)
    undecided = same.join(ProblemVersion).where(Proposal.outcome.is_(None), Proposal.id < proposal.id)
    for other in session.scalars(undecided.where(ProblemVersion.state != VersionState.REFUSED).limit(_MOST_REPEATS)):
        message = Phrase("Its reference has the same operations as that of the earlier proposal {id}.", id=other.id)
        yield Flag(kind=FlagKind.REPEATS, message=message, proposal=other.id)


def _of_solution(proposal: Proposal) -> Iterator[Flag]:
    if proposal.state is ProposalState.CHECKING or not proposal.version.report:
        return
    trials = CheckReport.model_validate(proposal.version.report).trials
    trial = next((each for each in trials if each.path.startswith("submissions/")), None)
    if trial is None or trial.is_skipped:
        yield Flag(kind=FlagKind.NOT_RUN, message=Phrase("Its solution could not be run, so it may be wrong."))
    elif trial.verdict is not Verdict.ACCEPTED:
        yield Flag(kind=FlagKind.NOT_RUN, message=Phrase("Its solution was not accepted."))
    elif trial.speedup is None:
        yield Flag(kind=FlagKind.NOT_RUN, message=Phrase("Its solution is right, and could not be timed."))
    elif trial.speedup < _FASTER:
        message = Phrase(
            "Its solution is no faster than its reference: {speedup}.", speedup=speedup_words(trial.speedup)
        )
        yield Flag(kind=FlagKind.NO_FASTER, message=message)

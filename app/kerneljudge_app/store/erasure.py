"""Removes a person from the database. Their row stays under a made-up name, since other rows refer to it."""

import re
import secrets
from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from kerneljudge.contract import Mode, bare_problem
from kerneljudge.contract.messages import Message
from kerneljudge.contract.proposal import ProposalState
from kerneljudge.contract.service import Role
from kerneljudge_app.store import names, pruning, queue, reviews
from kerneljudge_app.store.models import (
    Audit,
    Batch,
    CliLogin,
    FinalRow,
    Identity,
    Job,
    Login,
    Member,
    OneTimeLink,
    ProblemVersion,
    Proposal,
    RosterEntry,
    StoredResult,
    Submission,
    Team,
    Token,
    User,
)
from kerneljudge_app.store.refusals import Conflict

_AT_ONCE = 500
_BLANK_PROBLEM = bare_problem("removed", pruning.REMOVED_SOURCE)
_FREE_TEXT = ("file", "line", "diagnostics", "warnings", "log", "withheld", "builds", "compiled_kernels", "metrics")


def anonymise(session: Session, user: User) -> None:
    """Removes a user's name, credentials and whatever else identifies them. Their sources and places stay."""
    other_admins = select(User.id).where(User.role == Role.ADMIN, User.id != user.id, ~User.is_suspended)
    if user.role is Role.ADMIN and session.scalar(other_admins.limit(1)) is None:
        raise Conflict("That is the only admin. Make another first.")
    old, new = user.name, f"former-user-{secrets.token_hex(4)}"
    unjudged = select(Job.submission_id).where(Job.user_id == user.id).correlate(None)
    queue.cancel(session, Job.submission_id.in_(unjudged) & Job.is_current)
    emails = select(Identity.email).where(Identity.user_id == user.id)
    session.execute(delete(RosterEntry).where(RosterEntry.user_id.is_(None), RosterEntry.email.in_(emails)))
    for table in (Token, Login, Identity, CliLogin, OneTimeLink, RosterEntry):
        session.execute(delete(table).where(table.user_id == user.id))
    session.execute(update(OneTimeLink).where(OneTimeLink.author_id == user.id).values(uses_left=0))
    session.execute(
        update(Submission)
        .where(Submission.user_id == user.id, Submission.batch_id.is_(None))
        .values(filename="submission")
    )
    renamed = {old: new}
    for team in session.scalars(select(Team).join(Member).where(Member.user_id == user.id)).all():
        is_theirs = len(team.members) == 1 or team.folded_name == user.folded_name
        _rename_in_final_results(session, team, old, new, renames_team=is_theirs)
        if is_theirs:
            renamed[team.name] = new
            _rename(team, new)
    _rename_in_audit_log(session, renamed)
    _rename(user, new)
    user.role = Role.CONTESTANT
    user.password_hash = None
    user.may_send_references = False
    user.is_suspended = True
    session.flush()


def erase(session: Session, user: User) -> None:
    """Anonymises a user, takes their times off the boards and out of unfinished contests, and removes what
    they wrote.
    """
    anonymise(session, user)
    theirs = select(Submission.id).where(Submission.user_id == user.id)
    queue.cancel(session, Job.submission_id.in_(theirs.correlate(None)))
    timed = select(StoredResult.submission_id).join(ProblemVersion)
    timed = timed.where(StoredResult.user_id == user.id, StoredResult.time_us.is_not(None), ProblemVersion.number != 0)
    ranked = select(Submission).where(Submission.id.in_(timed), Submission.mode == Mode.RANKED)
    reviews.unrank_all(session, session.scalars(ranked).all(), "Its author's account was deleted.")
    ids = session.scalars(theirs).all()
    for start in range(0, len(ids), _AT_ONCE):
        pruning.blank_sources(session, ids[start : start + _AT_ONCE])
        pruning.rewrite_results(session, ids[start : start + _AT_ONCE], _without_text)
    session.execute(update(Job).where(Job.submission_id.in_(theirs)).values(disturbed_body=None))
    session.execute(update(Submission).filter_by(user_id=user.id).values(filename="submission", key=None, entry=None))
    session.execute(update(Batch).filter_by(user_id=user.id).values(key=Batch.public_id))
    for proposal in session.scalars(select(Proposal).filter_by(user_id=user.id)).all():
        proposal.prompt = ""
        # An accepted proposal stays, since it is a problem that others may have solved.
        if proposal.outcome is not ProposalState.ACCEPTED:
            queue.cancel(session, Job.version_id == proposal.version_id)
            proposal.version.definition = _BLANK_PROBLEM.model_dump(mode="json")
            proposal.version.solutions = []
            proposal.version.report = None
            session.delete(proposal)
    session.flush()


def _without_text(body: dict[str, Any]) -> dict[str, Any]:
    """Returns a result's body without the text that could quote the source, such as messages and kernels' names."""
    kept = {name: value for name, value in body.items() if name not in _FREE_TEXT}
    message = Message("account_deleted")
    return kept | {"message": message.plain, "warning_codes": [], **message.coded.model_dump()}


def _rename(named: User | Team, name: str) -> None:
    named.name = name
    named.folded_name = names.fold(name)
    named.skeleton = names.skeleton(name)


def _rename_in_final_results(session: Session, team: Team, old: str, new: str, *, renames_team: bool) -> None:
    its_row = FinalRow.standing["team"].as_string() == team.name
    for row in session.scalars(select(FinalRow).where(FinalRow.contest_id == team.contest_id, its_row)):
        members = [new if member == old else member for member in row.standing["members"]]
        changes = {"members": members, "team": new if renames_team else team.name}
        if ids := row.standing.get("roster_ids"):
            changes["roster_ids"] = ["" if member == new else id for member, id in zip(members, ids, strict=True)]
        row.standing = row.standing | changes


def _rename_in_audit_log(session: Session, renamed: Mapping[str, str]) -> None:
    """Replaces names in the audit log. A subject is prose, so a name is replaced only where the wording puts a name."""
    for old, new in renamed.items():
        place = re.compile(rf"(^|\b(?:by|of|for) |: ){re.escape(old)}(?=$|[,;:]| (?:from|to|in|that) )")
        for entry in session.scalars(select(Audit).where(Audit.subject.contains(old, autoescape=True))):
            entry.subject = place.sub(rf"\g<1>{new}", entry.subject)

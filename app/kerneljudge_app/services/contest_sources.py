"""Exports the sources of all that counts in a contest as one zip archive, for its organizers."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import IO, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, undefer_group

from kerneljudge.contract.export import spreadsheet
from kerneljudge.contract.service import State
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.store import contributions, proposals, rosters, standings, team_bests
from kerneljudge_app.store.database import Unindexed
from kerneljudge_app.store.models import (
    Contest,
    Job,
    Member,
    Part,
    Proposal,
    StoredProblem,
    StoredResult,
    Submission,
    Team,
    Unranking,
    User,
)

_AT_ONCE = 50  # At most this many sources are in memory at a time.
_HEADER = ("folder", "problem", "team", "user", "roster_id", "sent_at", "verdict", "time_us", "is_best", "disqualified")


class _Item(NamedTuple):
    folder: str
    files: dict[str, str]
    problem: str
    team: str
    disqualified: str | None
    user: str
    sent_at: datetime
    verdict: str | None = None
    time_us: float | None = None
    is_best: bool | None = None


def write(db: Session, actor: User, contest: Contest, file: IO[bytes], *, only_bests: bool) -> None:
    """Writes the archive to `file`. Each upload or contribution gets a folder, and index.csv lists the folders."""
    require_organizer(actor)
    ids = rosters.ids_by_name(db, contest)
    index: list[tuple[object, ...]] = [_HEADER]
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for item in chain(_uploads(db, contest, only_bests=only_bests), _contributions(db, contest)):
            for path, text in item.files.items():
                archive.writestr(f"{item.folder}/{path}", text)
            facts = (item.sent_at.isoformat(), item.verdict, item.time_us, item.is_best, item.disqualified)
            index.append((item.folder, item.problem, item.team, item.user, ids.get(item.user), *facts))
        archive.writestr("index.csv", spreadsheet(index))


def _uploads(db: Session, contest: Contest, *, only_bests: bool) -> Iterator[_Item]:
    table = standings.standings(db, contest, is_live=True)
    best_us = {cell.submission_id: cell.time_us for row in table.rows for cell in row.cells}
    counted = (
        team_bests.uploads(Submission.id, Submission.public_id, StoredProblem.slug, Member.team_id)
        .add_columns(Team.name, Team.disqualified, StoredResult.verdict, StoredResult.time_us, StoredResult.ranked_us)
        .join(StoredProblem, StoredProblem.id == Part.problem_id)
        .join(Team, Team.id == Member.team_id)
        .outerjoin(StoredResult, StoredResult.job_id == Job.id)
        .where(team_bests.sent_by(select(Team.id).filter_by(contest_id=contest.id).correlate(None)))
        .where(Unindexed(Job.state) != State.CANCELLED, Submission.id.not_in(select(Unranking.submission_id)))
    )
    rows = [row for row in db.execute(counted) if row.public_id in best_us or not only_bests]
    rows.sort(key=lambda row: (row.slug, row.team_id, row.id))
    for start in range(0, len(rows), _AT_ONCE):
        part = rows[start : start + _AT_ONCE]
        loading = select(Submission).options(undefer_group("code"), joinedload(Submission.user))
        loaded = {each.id: each for each in db.scalars(loading.where(Submission.id.in_([row.id for row in part])))}
        for row in part:
            upload = loaded[row.id]
            yield _Item(
                folder=f"{row.slug}/{_folder_of(row.team_id, row.name)}/{row.public_id}",
                files=upload.code.saved_files,
                problem=row.slug,
                team=row.name,
                disqualified=row.disqualified,
                user=upload.user.name,
                sent_at=upload.created_at,
                verdict=row.verdict,
                time_us=best_us.get(row.public_id) or row.ranked_us or row.time_us,
                is_best=row.public_id in best_us,
            )


def _contributions(db: Session, contest: Contest) -> Iterator[_Item]:
    counted = contributions.proposed_in(contest, Proposal.id, Team.id, Team.name, Team.disqualified)
    counted = counted.join(Team, Team.id == Member.team_id).where(Proposal.counts)
    for id, team_id, team, disqualified in db.execute(counted.order_by(Proposal.id)).all():
        proposal = db.get_one(Proposal, id)
        draft = proposals.draft_of(proposal)
        files = {
            "reference.py": draft.reference,
            "solution.py": draft.solution,
            "statement.md": draft.statement,
            "prompt.txt": draft.prompt,
        }
        problem = proposal.problem.slug if proposal.problem else ""
        yield _Item(
            folder=f"{problem}/{_folder_of(team_id, team)}/proposal-{id}",
            files={path: text for path, text in files.items() if text},
            problem=problem,
            team=team,
            disqualified=disqualified,
            user=proposal.user.name,
            sent_at=proposal.created_at,
        )


def _folder_of(team_id: int, name: str) -> str:
    """Returns a folder name that is safe on any file system, and that the team's id makes unique."""
    return re.sub(r"\W+", "_", name) + f"-{team_id}"

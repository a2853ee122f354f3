"""The views across problems: the current records, and the overall ranking.

Both read only the top of each public board, so they cost the same however many users and results there are.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Row, bindparam, select
from sqlalchemy.orm import Session

from kerneljudge.contract import DeviceKind
from kerneljudge.contract.service import BoardRecord, OverallEntry, OverallRanking
from kerneljudge_app.store import ranking
from kerneljudge_app.store.models import Best, ProblemVersion, User
from kerneljudge_app.store.ties import shared_ranks

SCORING_PLACES = 100
FULL_POINTS = 100

_OF_RULES = (Best.problem_id == bindparam("problem")) & (Best.digest == bindparam("digest"))
# This is the order of the index `ix_bests_in_order`.
_IN_ORDER = (Best.device_name, Best.device_kind, Best.time_us, Best.submission_id)
_NEXT_LEADER = (
    select(*_IN_ORDER, Best.language, Best.roofline_share)
    .where(_OF_RULES, Best.device_name > bindparam("after"))
    .order_by(*_IN_ORDER)
    .limit(1)
)
_TOP = (
    select(Best.user_id, Best.time_us)
    .where(_OF_RULES, Best.device_name == bindparam("device"), Best.device_kind == bindparam("kind"))
    .order_by(Best.time_us, Best.submission_id)
    .limit(SCORING_PLACES)
)


def latest_records(session: Session, versions: Sequence[ProblemVersion], limit: int) -> list[BoardRecord]:
    """Returns the first entries of these problems' boards, with the newest upload first."""
    newest = sorted(_leaders(session, versions), key=lambda pair: -pair[1].submission_id)[:limit]
    uploads = ranking.uploads(session, [leader.submission_id for _, leader in newest])
    return [
        BoardRecord.model_validate(
            {**leader._mapping, **uploads[leader.submission_id], "device": leader.device_name}
            | {"problem": version.definition["slug"], "title": version.title}
        )
        for version, leader in newest
    ]


def overall_ranking(
    session: Session, versions: Sequence[ProblemVersion], device: str | None, *, limit: int, offset: int = 0
) -> OverallRanking:
    """Ranks users across problems on one model of device.

    `device` is a model or a kind. The default is the GPU with the most boards, or else the CPU with the most.
    """
    leaders = list(_leaders(session, versions))
    counts = Counter((leader.device_kind, leader.device_name) for _, leader in leaders)
    boards = [(kind, name, count) for (kind, name), count in counts.items()]
    boards.sort(key=lambda board: (board[0] is not DeviceKind.CUDA, -board[2], board[1]))
    kind, name, problem_count = ranking.choose_board(boards, device)
    shares = defaultdict[int, list[float]](list)
    for version in (version for version, leader in leaders if leader.device_name == name):
        top = session.connection().execute(_TOP, _rules_of(version) | {"device": name, "kind": kind}).all()
        for user_id, time_us in top:
            shares[user_id].append(top[0].time_us / time_us)
    points = {user_id: round(FULL_POINTS * math.fsum(own), 1) for user_id, own in shares.items()}
    order = sorted(points, key=lambda user_id: (-points[user_id], user_id))
    ranks = shared_ranks(((-points[user_id],),) * 3 for user_id in order)
    page = list(zip(order, ranks, strict=True))[offset : offset + limit]
    users = session.execute(select(User.id, User.name).where(User.id.in_([id for id, _ in page])))
    names = {user.id: user.name for user in users}
    return OverallRanking(
        device=name,
        devices=[name for _, name, _ in boards],
        problems=problem_count,
        total=len(order),
        entries=[
            OverallEntry(
                rank=rank,
                is_tied=is_tied,
                user=names[id],
                points=points[id],
                problems=len(shares[id]),
                records=shares[id].count(1),
            )
            for id, (rank, is_tied) in page
        ],
    )


def _leaders(
    session: Session, versions: Sequence[ProblemVersion]
) -> Iterator[tuple[ProblemVersion, Row[*tuple[Any, ...]]]]:
    """Yields the first entry of each board. It jumps through the index from model to model, reading no other entry."""
    for version in versions:
        after = ""
        while leader := session.connection().execute(_NEXT_LEADER, _rules_of(version) | {"after": after}).first():
            yield version, leader
            after = leader.device_name


def _rules_of(version: ProblemVersion) -> dict[str, object]:
    return {"problem": version.problem_id, "digest": version.digest}

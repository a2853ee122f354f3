"""Maintains and reads the leaderboards. A board is one problem's set of rules on one model of device."""

import statistics
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Insert,
    Row,
    Select,
    SQLColumnExpression,
    Subquery,
    bindparam,
    delete,
    func,
    insert,
    literal,
    select,
    true,
    tuple_,
)
from sqlalchemy.orm import Session

from kerneljudge.contract import DeviceKind
from kerneljudge.contract.service import ConfirmationState, Entry, Leaderboard, Record, Review
from kerneljudge.contract.source_language import SourceLanguage
from kerneljudge_app.store import problems, seals, team_bests
from kerneljudge_app.store.database import Unindexed, dialect_of, expect_many_rows, upsert
from kerneljudge_app.store.models import (
    Best,
    Job,
    ProblemVersion,
    Rejudge,
    RuleSet,
    StoredConfirmation,
    StoredProblem,
    StoredRecord,
    StoredResult,
    Submission,
    Unranking,
    User,
    UtcDateTime,
    now,
)
from kerneljudge_app.store.ties import shared_ranks

_PLACE = ("device_kind", "device_name", "user_id")
_FIGURES: dict[str, SQLColumnExpression[Any]] = {
    **team_bests.FIGURES,
    "language": StoredResult.language,
    # The share was computed from the first time, so it is scaled to the confirmed time.
    "roofline_share": StoredResult.roofline_share * (StoredResult.time_us / StoredResult.ranked_us),
    "compiled_us": StoredResult.compiled_us,
}
_COLUMNS = (*_PLACE, *_FIGURES)
_COMPILED_FROM = 25  # torch.compile's time is the median over this many leading entries.
_BOARD = ("problem_id", "digest", "created_at")
_UPLOAD = (User.name.label("user"), Submission.public_id, Submission.created_at.label("submitted_at"))

IS_UNRANKED = StoredResult.submission_id.in_(select(Unranking.submission_id))
MAY_BE_RANKED = (
    StoredResult.time_us.is_not(None)
    # With `IS NULL` here, SQLite would use the index on `review` and read nearly every result.
    & (func.coalesce(StoredResult.review, Review.CLEARED.value) == Review.CLEARED)
    & ~IS_UNRANKED
)
IS_RANKED = MAY_BE_RANKED & StoredResult.ranked_us.is_not(None)
IS_BEING_CONFIRMED = MAY_BE_RANKED & StoredResult.confirmation_id.in_(
    select(StoredConfirmation.id).filter_by(state=ConfirmationState.CONFIRMING)
)


def leaderboard(
    session: Session,
    version: ProblemVersion,
    device: str | None = None,
    *,
    limit: int = 100,
    offset: int = 0,
    rejudge: Rejudge | None = None,
    language: SourceLanguage | None = None,
) -> Leaderboard:
    """Returns a page of a board, which has each user's best time.

    `device` is a model or a kind. The default is the busiest GPU board, or else the busiest CPU board. With an open
    `rejudge`, the board is the one that applying it would make, ignoring any freeze. With a `language`, the board has
    only the entries in that language, ranked among themselves.
    """
    best = _stored_bests(rejudge.preview if rejudge else version.rules)
    boards = busiest_boards(session, best, func.count())
    kind, name, total = choose_board(boards, device)
    on_board = best.c.device_name == name
    baseline_us = _median_baseline(session, best, on_board, total)
    is_shown = best.c.language == language if language else best.c.device_kind == kind
    if language:
        total = session.scalar(select(func.count()).where(on_board, is_shown)) or 0
    # The rows are read from the top to one past the page, since a tie can reach beyond the page on either side.
    times = session.execute(
        select(*best.c["submission_id", "time_us", "margin_us", "language", "roofline_share"])
        .where(on_board, is_shown)
        .order_by(best.c.time_us, best.c.submission_id)  # Of two equal times, the earlier upload comes first.
        .limit(offset + limit + 1)
    ).all()
    ranks = shared_ranks(
        ((row.time_us - row.margin_us,), (row.time_us,), (row.time_us + row.margin_us,)) for row in times
    )
    page = list(zip(times, ranks, strict=True))[offset : offset + limit]
    sent = uploads(session, [row.submission_id for row, _ in page])
    freeze = seals.freeze_of(session, version.problem_id) if rejudge is None else None
    return Leaderboard(
        problem=version.definition["slug"],
        problem_version=version.public_digest,
        device=name,
        devices=[str(name) for _, name, _ in boards],
        total=total,
        entries=[
            Entry.model_validate(
                {**row._mapping, **sent[row.submission_id]}
                | {"rank": rank, "is_tied": is_tied, "speedup": baseline_us / row.time_us}
            )
            for row, (rank, is_tied) in page
        ],
        frozen_at=freeze if freeze and freeze <= now() else None,
        baseline_us=baseline_us,
        confirming=_count_confirming(session, version.rules, name or device, freeze) if rejudge is None else 0,
        clock_versions=sorted(session.scalars(select(best.c.clock_version).where(on_board).distinct())),
        language=language,
    )


def languages_on(session: Session, rules: RuleSet, device_name: str | None) -> list[SourceLanguage]:
    on_board = select(Best.id).where(_on_boards_of(rules, Best), Best.device_name == device_name)
    found = session.execute(select(*(on_board.where(Best.language == each).exists() for each in SourceLanguage))).one()
    return [language for language, is_there in zip(SourceLanguage, found, strict=True) if is_there]


def compiled_time(session: Session, rules: RuleSet, device_name: str | None) -> float | None:
    """Returns the reference's time under torch.compile: the median of those measured with a board's leading entries."""
    on_board = select(Best.compiled_us).where(_on_boards_of(rules, Best), Best.device_name == device_name)
    leading = on_board.order_by(Best.device_kind, Best.time_us, Best.submission_id).limit(_COMPILED_FROM)
    times_us = [time_us for time_us in session.scalars(leading) if time_us]
    return statistics.median(times_us) if times_us else None


def baseline_of(session: Session, rules: RuleSet, device_name: str | None) -> float | None:
    """Returns the reference's time that all speedups on a board are computed from, or None if the board is empty."""
    best = _stored_bests(rules)
    on_board = best.c.device_name == device_name
    return _median_baseline(session, best, on_board, session.scalar(select(func.count()).where(on_board)) or 0)


def count_places(session: Session, rules: RuleSet) -> int:
    """Returns how many entries the boards of these rules have together."""
    return session.scalar(select(func.count()).where(_on_boards_of(rules, Best))) or 0


def _median_baseline(session: Session, best: Subquery, on_board: ColumnElement[bool], total: int) -> float | None:
    """Returns the median baseline of a board's entries. Each user has one entry, so uploading often cannot move it."""
    in_order = select(best.c.baseline_us).where(on_board).order_by(best.c.baseline_us)
    middle = session.scalars(in_order.offset(max(total - 1, 0) // 2).limit(2 - total % 2)).all()
    return statistics.fmean(middle) if middle else None


def _count_confirming(session: Session, rules: RuleSet, device: str | None, freeze: datetime | None) -> int:
    rows = (
        select(StoredResult.device_kind, StoredResult.device_name, StoredResult.user_id)
        .where(_is_by(rules), StoredResult.counts, IS_BEING_CONFIRMED)
        .where(_is_public(rules, freeze))
    )
    return len({user_id for kind, name, user_id in session.execute(rows) if device in (None, kind, name)})


def problems_with_mixed_clocks(session: Session) -> set[int]:
    """Returns the ids of the problems with a current board whose times come from several versions of the clock."""
    current = (StoredProblem.id == ProblemVersion.problem_id) & (StoredProblem.current_number == ProblemVersion.number)
    mixed = (
        select(Best.problem_id)
        .join(ProblemVersion, (ProblemVersion.problem_id == Best.problem_id) & (ProblemVersion.digest == Best.digest))
        .join(StoredProblem, current)
        .group_by(Best.problem_id, Best.device_name)
        .having(func.min(Best.clock_version) < func.max(Best.clock_version))
    )
    return set(session.scalars(mixed))


def busiest_boards(session: Session, rows: Subquery, size: ColumnElement[int]) -> Sequence[Row[Any, str, int]]:
    """Returns each board's kind of device, model and size, with the GPUs first and then the largest."""
    kind, name = rows.c.device_kind, rows.c.device_name
    return session.execute(
        select(kind, name, size).group_by(name, kind).order_by(kind != DeviceKind.CUDA, size.desc(), name)
    ).all()


def choose_board(
    boards: Sequence[Row[Any, str, int] | tuple[DeviceKind, str, int]], device: str | None
) -> tuple[DeviceKind | None, str | None, int]:
    return next(((kind, name, size) for kind, name, size in boards if device in (None, kind, name)), (None, None, 0))


def records(session: Session, version: ProblemVersion, device_name: str | None) -> list[Record]:
    """Returns the uploads that set a new best time on a board, oldest first."""
    stored = select(StoredRecord.submission_id, StoredRecord.time_us).filter_by(device_name=device_name)
    times: dict[int, float] = {}
    for id, time_us in session.execute(
        stored.where(_on_boards_of(version.rules, StoredRecord)).order_by("submission_id")
    ):
        if time_us < next(reversed(times.values()), float("inf")):
            times[id] = time_us
    sent = uploads(session, list(times)[-1000:])
    found = (Record.model_validate({**upload, "time_us": times[id]}) for id, upload in sent.items())
    return sorted(found, key=lambda record: -record.time_us)


def places_of(session: Session, user: User, versions: Sequence[ProblemVersion]) -> list[Leaderboard]:
    """Returns each board of these problems that the user is on, cut down to the user's own entry."""
    current, found = {version.rules: version for version in versions}, []
    for own in session.scalars(select(Best).filter_by(user_id=user.id).order_by(Best.problem_id, Best.device_name)):
        if version := current.get(RuleSet(own.problem_id, own.digest)):
            is_ahead = tuple_(Best.time_us, Best.submission_id) < tuple_(
                literal(own.time_us), literal(own.submission_id)
            )
            ahead = select(func.count()).where(
                _on_boards_of(version.rules, Best), Best.device_name == own.device_name, is_ahead
            )
            found.append(leaderboard(session, version, own.device_name, limit=1, offset=session.scalar(ahead) or 0))
    return found


def update_boards(
    session: Session, rules: RuleSet, *, result_id: int | None = None, confirmation_id: int | None = None
) -> None:
    """Puts results on the public boards and among the teams' bests, wherever they improve on what is stored.

    It takes one result, the results of one confirmation, or by default all results. A result that a contest seals or
    keeps private stays off the public boards.
    """
    chosen_by = "id" if result_id else "confirmation_id" if confirmation_id else None
    _update_boards(session, rules, chosen_by, result_id or confirmation_id)


def _update_boards(session: Session, rules: RuleSet, chosen_by: str | None, chosen: int | None) -> None:
    freeze = seals.freeze_of(session, rules.problem_id)
    for statement in _board_updates(dialect_of(session), rules, freeze, chosen_by):
        session.connection().execute(statement, {"chosen": chosen, "now": now()})


@lru_cache(maxsize=64)  # Building these statements takes longer than running them.
def _board_updates(dialect: str, rules: RuleSet, freeze: datetime | None, chosen_by: str | None) -> list[Insert]:
    among = StoredResult.counts & (getattr(StoredResult, chosen_by) == bindparam("chosen") if chosen_by else true())
    on_boards = StoredResult.version_id.in_(problems.with_same_rules(rules).correlate(None))
    in_contests = team_bests.offering(dialect, on_boards & IS_RANKED & among)
    among &= _is_public(rules, freeze)
    # Without a WHERE clause, SQLite would parse ON CONFLICT as part of a join.
    rows = select(*_board_columns(rules), *_bests(rules, among).c[_COLUMNS]).where(true())
    bests = upsert(dialect, Best).from_select([*_BOARD, *_COLUMNS], rows)
    new = bests.excluded
    bests = bests.on_conflict_do_update(
        index_elements=["problem_id", "digest", "device_name", "user_id"],
        set_={name: new[name] for name in _FIGURES},
        where=tuple_(new.time_us, new.submission_id) < tuple_(Best.time_us, Best.submission_id),
    )
    return [bests, _adding_records(rules, among), *in_contests]


def _board_columns(rules: RuleSet) -> tuple[ColumnElement[Any], ...]:
    return literal(rules.problem_id), literal(rules.digest), bindparam("now", type_=UtcDateTime)


def _adding_records(rules: RuleSet, among: ColumnElement[bool]) -> Insert:
    rows = _records(rules, among).add_columns(*_board_columns(rules))
    return insert(StoredRecord).from_select(["device_name", "submission_id", "time_us", *_BOARD], rows)


def rebuild(session: Session, version: ProblemVersion) -> None:
    """Recomputes a problem's public boards and its teams' bests, after results have stopped counting."""
    _clear_boards(session, version)
    team_bests.reset(session, version.rules)
    update_boards(session, version.rules)


def rebuild_public(session: Session, version: ProblemVersion) -> None:
    """Recomputes only the public boards, after a contest has changed which uploads it keeps off them."""
    _clear_boards(session, version)
    freeze = seals.freeze_of(session, version.problem_id)
    bests, records, *_ = _board_updates(dialect_of(session), version.rules, freeze, None)
    for statement in (bests, records):
        session.connection().execute(statement, {"now": now()})


def _clear_boards(session: Session, version: ProblemVersion) -> None:
    problems.lock(session, version.owner.slug)
    expect_many_rows(session)
    for table in (Best, StoredRecord):
        session.execute(delete(table).where(_on_boards_of(version.rules, table)))


def preview(session: Session, rejudge: Rejudge, would_count: ColumnElement[bool], user_id: int | None) -> None:
    """Works out one user's entries, or everyone's, on the boards that the rejudge would make."""
    drop_preview(session, rejudge, user_id)
    rules = rejudge.version.rules
    among = would_count & _is_public(rules, None) & (StoredResult.user_id == user_id if user_id else true())
    rows = select(*_board_columns(rejudge.preview), *_bests(rules, among).c[_COLUMNS])
    session.connection().execute(insert(Best).from_select([*_BOARD, *_COLUMNS], rows), {"now": now()})


def drop_preview(session: Session, rejudge: Rejudge, user_id: int | None = None) -> None:
    is_theirs = Best.user_id == user_id if user_id else true()
    session.execute(delete(Best).where(_on_boards_of(rejudge.preview, Best), is_theirs))


def rebuild_for(session: Session, version: ProblemVersion, submission: Submission) -> None:
    """Does what `rebuild` does after one submission has stopped or started counting, without reading all results."""
    rules = version.rules
    problems.lock(session, version.owner.slug)
    session.execute(delete(Best).where(_on_boards_of(rules, Best), Best.user_id == submission.user_id))
    its_records = delete(StoredRecord).where(_on_boards_of(rules, StoredRecord)).filter_by(submission_id=submission.id)
    its_results = select(StoredResult.id).join(Job).where(Job.submission_id == submission.id, StoredResult.counts)
    if not session.scalar(its_results.where(IS_RANKED, _is_by(rules)).limit(1)):
        for lost in session.execute(its_records.returning(StoredRecord.device_name, StoredRecord.time_us)).all():
            _replace_record(session, rules, submission.id, *lost)
    for user_id in team_bests.forget_submission(session, rules, submission) | {submission.user_id}:
        _update_boards(session, rules, "user_id", user_id)


def _replace_record(session: Session, rules: RuleSet, submission_id: int, device_name: str, time_us: float) -> None:
    """Adds the results that become records now that one is removed.

    Such a result beats the record before the removed one, and was sent before the record after it.
    """
    others = select(StoredRecord).where(_on_boards_of(rules, StoredRecord), StoredRecord.device_name == device_name)
    before = others.with_only_columns(func.min(StoredRecord.time_us)).where(StoredRecord.submission_id < submission_id)
    after = others.with_only_columns(func.min(StoredRecord.submission_id)).where(StoredRecord.time_us <= time_us)
    among = StoredResult.counts & (Unindexed(StoredResult.device_name) == device_name)
    if before_us := session.scalar(before):
        among &= (StoredResult.device_name == device_name) & (StoredResult.ranked_us < before_us)
    elif after_id := session.scalar(after):
        between = select(StoredResult.id).join(Job).where(Job.submission_id.between(submission_id, after_id))
        among &= StoredResult.id.in_(between.correlate(None))
    among &= _is_public(rules, seals.freeze_of(session, rules.problem_id))
    session.connection().execute(_adding_records(rules, among), {"now": now()})


def _on_boards_of(rules: RuleSet, table: type[Best | StoredRecord]) -> ColumnElement[bool]:
    return (table.problem_id == rules.problem_id) & (table.digest == rules.digest)


def _is_by(rules: RuleSet) -> ColumnElement[bool]:
    """Selects each `StoredResult` judged by these rules.

    Unlike IN, this keeps SQLite from reading all of their results.
    """
    return problems.with_same_rules(rules).where(ProblemVersion.id == StoredResult.version_id).exists()


def _stored_bests(rules: RuleSet) -> Subquery:
    return select(*(getattr(Best, name) for name in _COLUMNS)).where(_on_boards_of(rules, Best)).subquery()


def _is_public(rules: RuleSet, freeze: datetime | None) -> ColumnElement[bool]:
    """Selects each `StoredResult` whose upload neither a freeze nor a restricted contest keeps from public view."""
    upload = select(Submission.id).where(Submission.id == StoredResult.submission_id).correlate(StoredResult)
    is_early = Submission.created_at < freeze if freeze else true()
    return upload.where(is_early, ~seals.is_private(rules.problem_id)).exists()


def _ranked(rules: RuleSet, among: ColumnElement[bool], *more: ColumnElement[Any]) -> Subquery:
    figures: list[ColumnElement[Any]] = [column.label(name) for name, column in _FIGURES.items()]
    return (
        select(*StoredResult.__table__.c[_PLACE], *figures, *more)
        .where(StoredResult.version_id.in_(problems.with_same_rules(rules)), IS_RANKED, among)
        .subquery()
    )


def _bests(rules: RuleSet, among: ColumnElement[bool]) -> Subquery:
    nth = func.row_number().over(
        partition_by=(StoredResult.device_name, StoredResult.user_id),
        order_by=(StoredResult.ranked_us, StoredResult.submission_id),
    )
    ranked = _ranked(rules, among, nth.label("nth"))
    return select(*ranked.c[_COLUMNS]).where(ranked.c.nth == 1).subquery()


def _records(rules: RuleSet, among: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Selects the new records in `among`: the results that neither an earlier one nor a stored record beats."""
    so_far = func.min(StoredResult.ranked_us).over(
        partition_by=StoredResult.device_name, order_by=StoredResult.submission_id
    )
    new = _ranked(rules, among, so_far.label("so_far")).c
    better = select(StoredRecord.id).where(
        _on_boards_of(rules, StoredRecord),
        StoredRecord.device_name == new.device_name,
        StoredRecord.submission_id <= new.submission_id,
        StoredRecord.time_us <= new.time_us,
    )
    return select(*new["device_name", "submission_id", "time_us"]).where(new.time_us == new.so_far, ~better.exists())


def uploads(session: Session, ids: Sequence[int]) -> dict[int, dict[str, object]]:
    """Returns the user, the public id and the time of arrival of each submission, by its id."""
    rows = session.execute(select(Submission.id, *_UPLOAD).join(User).where(Submission.id.in_(ids)))
    return {id: {"user": user, "submission_id": public, "submitted_at": at} for id, user, public, at in rows}

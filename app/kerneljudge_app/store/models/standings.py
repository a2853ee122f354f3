"""The tables behind a contest's standings, kept so that a page of them need not read the contest's uploads."""

from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from kerneljudge.contract import DeviceKind
from kerneljudge_app.store.models.base import Base


class TeamBest(Base):
    """Each team's best result on each board of its contest's problems."""

    __tablename__ = "team_bests"
    __table_args__ = (
        UniqueConstraint("team_id", "is_frozen", "problem_id", "digest", "device_name"),
        Index(
            "ix_team_bests_by_team",
            *("contest_id", "is_frozen", "device_name", "team_id", "problem_id", "digest", "time_us", "submission_id"),
        ),
        Index(
            "ix_team_bests_by_baseline",
            *("problem_id", "digest", "contest_id", "is_frozen", "device_name", "baseline_us", "team_id"),
        ),
        Index(
            "ix_team_bests_by_clock", "problem_id", "digest", "contest_id", "is_frozen", "device_name", "clock_version"
        ),
    )

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id"))
    is_frozen: Mapped[bool]  # A second set of rows, with this true, leaves out the uploads since the contest's freeze.
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id", ondelete="CASCADE"))
    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    digest: Mapped[str]
    device_kind: Mapped[DeviceKind]
    device_name: Mapped[str]
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    time_us: Mapped[float]
    margin_us: Mapped[float]
    baseline_us: Mapped[float]
    clock_version: Mapped[int]


class SealedCount(Base):
    """The number of a team's judged uploads to one problem that were sent between the freeze and the deadline."""

    __tablename__ = "sealed_counts"
    __table_args__ = (UniqueConstraint("team_id", "problem_id"),)

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id", ondelete="CASCADE"))
    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    uploads: Mapped[int]


class ExcessUpload(Base):
    """A ranked upload that does not count for a team, since the team had sent as many as its contest allows."""

    __tablename__ = "excess_uploads"
    __table_args__ = (UniqueConstraint("submission_id", "team_id"),)

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id", ondelete="CASCADE"), index=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id", ondelete="CASCADE"))


class FinalRow(Base):
    """One `Standing` of a contest's final results."""

    __tablename__ = "final_rows"
    __table_args__ = (UniqueConstraint("contest_id", "position"),)

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id", ondelete="CASCADE"))
    position: Mapped[int]
    standing: Mapped[dict[str, Any]]

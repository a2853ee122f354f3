"""The tables behind the leaderboards, kept so that a page of a board need not read all of a problem's results."""

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from kerneljudge.contract import DeviceKind
from kerneljudge.contract.source_language import SourceLanguage
from kerneljudge_app.store.models.base import Base


class Best(Base):
    """Each user's best result on each board."""

    __tablename__ = "bests"
    __table_args__ = (
        UniqueConstraint("problem_id", "digest", "device_name", "user_id"),
        Index("ix_bests_in_order", "problem_id", "digest", "device_name", "device_kind", "time_us", "submission_id"),
        Index("ix_bests_by_baseline", "problem_id", "digest", "device_name", "baseline_us", "clock_version"),
        Index("ix_bests_by_language", "problem_id", "digest", "device_name", "language", "time_us", "submission_id"),
    )

    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    digest: Mapped[str]
    device_kind: Mapped[DeviceKind]
    device_name: Mapped[str]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    time_us: Mapped[float]
    margin_us: Mapped[float]
    baseline_us: Mapped[float]
    clock_version: Mapped[int]
    language: Mapped[SourceLanguage | None]
    roofline_share: Mapped[float | None]
    compiled_us: Mapped[float | None]


class StoredRecord(Base):
    """A result that no earlier upload had beaten when it was stored.

    An earlier upload that is judged late still may.
    """

    __tablename__ = "records"
    __table_args__ = (Index("ix_records_in_order", "problem_id", "digest", "device_name", "submission_id"),)

    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    digest: Mapped[str]
    device_name: Mapped[str]
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    time_us: Mapped[float]

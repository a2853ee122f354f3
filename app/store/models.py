"""The tables. A change here needs a migration."""

from datetime import UTC, datetime
from enum import IntEnum, StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, DateTime, Dialect, Double, Enum, ForeignKey, Index, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship
from sqlalchemy.types import TypeDecorator

from kerneljudge.contract import DeviceKind, Mode, Package, Phase, Problem, Result, Verdict
from kerneljudge.contract.service import RejudgeState, Review, Role, State, VersionState


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite forgets the time zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        datetime: UtcDateTime,
        dict[str, Any]: JSON,
        # Plain strings, so that a new member needs no migration.
        StrEnum: Enum(
            StrEnum, native_enum=False, length=32, values_callable=lambda kind: [each.value for each in kind]
        ),
    }

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=lambda: datetime.now(UTC))


class User(Base):
    __tablename__ = "users"

    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)  # so that two names cannot differ only in case or form
    role: Mapped[Role]
    may_send_references: Mapped[bool] = mapped_column(default=False)


class Token(Base):
    __tablename__ = "tokens"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    digest: Mapped[str] = mapped_column(unique=True)
    ending: Mapped[str]

    user: Mapped[User] = relationship()


class Usage(Base):
    __tablename__ = "usage"
    __table_args__ = (UniqueConstraint("user_id", "day"),)

    user_id: Mapped[int]  # 0 for all users together
    day: Mapped[int]  # since 1970, in UTC
    device_s: Mapped[float]


class Audit(Base):
    __tablename__ = "audit"

    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    action: Mapped[str]
    subject: Mapped[str]

    user: Mapped[User | None] = relationship()


class Batch(Base):
    __tablename__ = "batches"
    __table_args__ = (UniqueConstraint("user_id", "key"),)

    public_id: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    key: Mapped[str]


class StoredProblem(Base):
    __tablename__ = "problems"

    slug: Mapped[str] = mapped_column(unique=True)
    current_number: Mapped[int | None]  # null until a version has passed its check


class ProblemVersion(Base):
    """Never changed, but for its check. Workers read problems from here, so they share no folder with the API."""

    __tablename__ = "problem_versions"
    __table_args__ = (UniqueConstraint("problem_id", "number"),)

    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    number: Mapped[int]
    digest: Mapped[str]
    definition: Mapped[dict[str, Any]]
    solutions: Mapped[list[Any]] = mapped_column(JSON, deferred=True)
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # null if it is bundled
    view_key: Mapped[str]  # in the link that shows its check
    state: Mapped[VersionState]
    report: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    owner: Mapped[StoredProblem] = relationship()
    author: Mapped[User | None] = relationship()

    @property
    def is_inline(self) -> bool:
        """It came with a batch, and has no page and no board."""
        return self.number == 0

    @property
    def problem(self) -> Problem:
        return Problem.model_validate(self.definition)

    @property
    def package(self) -> Package:
        return Package.model_validate({"problem": self.definition, "solutions": self.solutions})


class Rejudge(Base):
    __tablename__ = "rejudges"

    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    outcome: Mapped[RejudgeState | None]  # applied or discarded

    version: Mapped[ProblemVersion] = relationship()


class Submission(Base):
    __tablename__ = "submissions"
    __table_args__ = (UniqueConstraint("user_id", "key"), Index(None, "user_id", "batch_id", "created_at"))

    public_id: Mapped[str] = mapped_column(unique=True)
    view_key: Mapped[str]  # in the link that shows its source and log
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"), index=True)
    key: Mapped[str | None]  # by which a repeated upload is known
    filename: Mapped[str]
    source: Mapped[str] = mapped_column(deferred=True)
    mode: Mapped[Mode]
    entry: Mapped[str | None]

    user: Mapped[User] = relationship()
    jobs: Mapped[list["Job"]] = relationship(back_populates="submission", order_by="Job.id")

    @property
    def job(self) -> "Job":
        return next(job for job in self.jobs if job.stands)


class Priority(IntEnum):
    INTERACTIVE = 0
    BATCH = 1
    REJUDGE = 2


class Job(Base):
    """One judging of a submission against one version of its problem or, with no submission, that version's check."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "state", "priority", "turn", "id"),
        Index(None, "user_id", "state", "priority", "turn"),
    )

    submission_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"), index=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"))
    rejudge_id: Mapped[int | None] = mapped_column(ForeignKey("rejudges.id"), index=True)
    stands: Mapped[bool] = mapped_column(default=True)  # a submission's first job, until a rejudge is applied
    priority: Mapped[int] = mapped_column(default=Priority.INTERACTIVE)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # whose turn and budget it takes, if anyone's
    turn: Mapped[int] = mapped_column(default=0)
    device: Mapped[str | None]  # a kind or a model; null for the best that there is
    state: Mapped[State] = mapped_column(default=State.QUEUED)
    attempt: Mapped[int] = mapped_column(default=0)  # rises with each claim, and only its holder may write
    failures: Mapped[int] = mapped_column(default=0)  # attempts lost to the judge's faults
    was_lost: Mapped[bool] = mapped_column(default=False)  # a worker has died with it
    worker: Mapped[str | None]
    started_s: Mapped[float | None]
    lease_ends_s: Mapped[float | None]  # both in Unix time, on the database's clock
    phase: Mapped[Phase | None]

    submission: Mapped[Submission | None] = relationship(back_populates="jobs")
    version: Mapped[ProblemVersion] = relationship()
    rejudge: Mapped[Rejudge | None] = relationship()
    stored_result: Mapped["StoredResult | None"] = relationship()


class StoredResult(Base):
    """Never changed, but for `review` and `counts`. The other columns repeat what the ranking needs of `body`."""

    __tablename__ = "results"
    __table_args__ = (Index(None, "version_id", "device_name", "user_id", "time_us"),)

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), unique=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    verdict: Mapped[Verdict]
    device_kind: Mapped[DeviceKind | None]
    device_name: Mapped[str | None]
    time_us: Mapped[float | None]
    speedup: Mapped[float | None]
    review: Mapped[Review | None] = mapped_column(index=True)
    counts: Mapped[bool]  # on its board: not before its rejudge is applied, nor after a later one on the same board
    body: Mapped[dict[str, Any]] = mapped_column(deferred=True)

    @property
    def result(self) -> Result:
        return Result.model_validate(self.body)


class Best(Base):
    """Each user's best result on each board, so that a page of a board need not read them all."""

    __tablename__ = "bests"
    __table_args__ = (
        UniqueConstraint("problem_id", "digest", "device_name", "user_id"),
        Index("ix_bests_in_order", "problem_id", "digest", "device_name", "device_kind", "time_us", "submission_id"),
    )

    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    digest: Mapped[str]
    device_kind: Mapped[DeviceKind]
    device_name: Mapped[str]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    time_us: Mapped[float]
    speedup: Mapped[float]


class WorkerDevice(Base):
    __tablename__ = "worker_devices"
    __table_args__ = (UniqueConstraint("worker", "kind"),)

    worker: Mapped[str]
    kind: Mapped[DeviceKind]
    name: Mapped[str]
    fault: Mapped[str | None]  # why its worker has stopped claiming
    seen_s: Mapped[float]  # Unix time, on the database's clock

"""Submissions, their jobs and results, and the workers."""

import json
from enum import IntEnum, StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, ColumnElement, ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contract import DeviceKind, Mode, Phase, Result, Verdict
from kerneljudge.contract.service import ConfirmationState, RejudgeState, Review, State
from kerneljudge.contract.source_language import SourceLanguage
from kerneljudge.contract.submission import Submission as Code
from kerneljudge.contract.submission import SubmissionFormat
from kerneljudge_app.store.models.base import Base
from kerneljudge_app.store.models.people import User
from kerneljudge_app.store.models.problems import ProblemVersion, RuleSet


class Batch(Base):
    __tablename__ = "batches"
    __table_args__ = (UniqueConstraint("user_id", "key"),)

    public_id: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    key: Mapped[str]
    total: Mapped[int] = mapped_column(default=0, server_default="0")  # The number of items in the batch.


class BatchTally(Base):
    """The number of a batch's items that have ended with one outcome."""

    __tablename__ = "batch_tallies"
    __table_args__ = (UniqueConstraint("batch_id", "ending", "speedup"),)

    batch_id: Mapped[int] = mapped_column(ForeignKey("batches.id"))
    ending: Mapped[str]  # It is a verdict, "cancelled" or "disturbed".
    speedup: Mapped[float]  # It is rounded up to the next threshold of fast_p.
    count: Mapped[int]


class Rejudge(Base):
    __tablename__ = "rejudges"

    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    outcome: Mapped[RejudgeState | None]  # It is applied or discarded, and null while the rejudge is open.
    total: Mapped[int] = mapped_column(default=0, server_default="0")  # The number of jobs in the rejudge.
    done: Mapped[int] = mapped_column(default=0, server_default="0")
    faults: Mapped[int] = mapped_column(default=0, server_default="0")
    changed: Mapped[int] = mapped_column(default=0, server_default="0")

    version: Mapped[ProblemVersion] = relationship()

    @property
    def preview(self) -> RuleSet:
        """The key under which an open rejudge keeps the boards that it would produce. No real digest looks like it."""
        return RuleSet(self.version.problem_id, f"rejudge {self.id}")


class RejudgeChange(Base):
    """A submission to which a rejudge gives another verdict, or a clearly different time."""

    __tablename__ = "rejudge_changes"
    __table_args__ = (
        UniqueConstraint("submission_id", "rejudge_id"),
        Index("ix_rejudge_changes_in_order", "rejudge_id", "keeps_verdict", "submission_id"),
    )

    rejudge_id: Mapped[int] = mapped_column(ForeignKey("rejudges.id"))
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    old_result_id: Mapped[int | None] = mapped_column(ForeignKey("results.id"), index=True)
    new_result_id: Mapped[int] = mapped_column(ForeignKey("results.id"), index=True)
    keeps_verdict: Mapped[bool]


class Submission(Base):
    __tablename__ = "submissions"
    __table_args__ = (
        UniqueConstraint("user_id", "key"),
        Index(None, "user_id", "batch_id", "created_at"),
        Index(None, "created_at"),
    )

    public_id: Mapped[str] = mapped_column(unique=True)
    view_key: Mapped[str]  # The secret in the link that shows the source and the log.
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"), index=True)
    key: Mapped[str | None]  # The idempotency key, by which a repeated upload is recognised.
    filename: Mapped[str]
    source: Mapped[str] = mapped_column(deferred=True, deferred_group="code")  # The text of the main file.
    format: Mapped[SubmissionFormat] = mapped_column(server_default="python")
    # This is JSON with sorted keys. It is stored as text, so that every database can compare two values.
    other_files: Mapped[str] = mapped_column(deferred=True, deferred_group="code", server_default="{}")
    mode: Mapped[Mode]
    entry: Mapped[str | None]
    sizes: Mapped[dict[str, Any] | None]  # The sizes that the owner chose for a scratch run, which is never ranked.
    # Whether every contest that it was sent in was by invitation. This never changes, whatever becomes of those
    # contests or of the sender.
    is_private: Mapped[bool] = mapped_column(server_default=false())

    user: Mapped[User] = relationship()
    jobs: Mapped[list["Job"]] = relationship(back_populates="submission", order_by="Job.id")
    unranking: Mapped["Unranking | None"] = relationship(cascade="all, delete-orphan", lazy="joined")

    @property
    def job(self) -> "Job":
        return next(job for job in self.jobs if job.is_current)

    @property
    def code(self) -> Code:
        return Code(source=self.source, format=self.format, other_files=json.loads(self.other_files), entry=self.entry)

    @classmethod
    def has_code_of(cls, other: "Submission | type[Submission]") -> ColumnElement[bool]:
        """Selects the submissions with the same files and entry as `other`, which is a row or an alias of the table."""
        files = (cls.source == other.source) & (cls.other_files == other.other_files)
        return files & (cls.format == other.format) & cls.entry.is_not_distinct_from(other.entry)


class Unranking(Base):
    """An organizer's decision to keep a submission off the boards and out of contests, whatever its results are."""

    __tablename__ = "unrankings"

    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), unique=True)
    reason: Mapped[str]


class StoredConfirmation(Base):
    """The further judgements that confirm the time of one user's file on one board.

    The jobs that measure for it, and the results that are ranked by it, refer to it by `confirmation_id`.
    """

    __tablename__ = "confirmations"

    state: Mapped[ConfirmationState] = mapped_column(index=True)
    # The rejudge that waits for this confirmation, if any.
    rejudge_id: Mapped[int | None] = mapped_column(ForeignKey("rejudges.id"), index=True)


class Priority(IntEnum):
    INTERACTIVE = 0
    BATCH = 1
    REJUDGE = 2


class JobKind(StrEnum):
    CHECK = "check"  # It checks a problem's version or a proposal.
    SUBMISSION = "submission"  # It is the first judgement of an upload or of a batch's item.
    CONFIRMATION = "confirmation"
    FINAL = "final"  # It measures a contest's leader again.
    REJUDGE = "rejudge"


class Job(Base):
    """One judgement of a submission against one version of its problem.

    A job without a submission checks the version.
    """

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "state", "priority", "turn", "id"),
        Index(None, "user_id", "state", "priority", "turn"),
        Index(None, "batch_id", "disturbances"),
        Index(None, "rejudge_id", "state"),
    )

    submission_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"), index=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"))
    rejudge_id: Mapped[int | None] = mapped_column(ForeignKey("rejudges.id"))
    # It is set on the jobs that measure a contest's leaders again.
    contest_id: Mapped[int | None] = mapped_column(ForeignKey("contests.id"), index=True)
    confirmation_id: Mapped[int | None] = mapped_column(ForeignKey("confirmations.id"), index=True)
    # It is set on the first job of a batch's item, and cleared when the item is replaced.
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"))
    # A submission's first job is its current one, until a rejudge is applied.
    is_current: Mapped[bool] = mapped_column(default=True)
    priority: Mapped[int] = mapped_column(default=Priority.INTERACTIVE)
    # The user whose turn and budget the job takes, or null if it is charged to nobody.
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    turn: Mapped[int] = mapped_column(default=0)
    device: Mapped[str | None]  # A kind or a model of device, or null for the best one available.
    # The languages that the job needs, each between spaces. It is null until a worker that lacks one passes the job
    # over.
    languages: Mapped[str | None]
    state: Mapped[State] = mapped_column(default=State.QUEUED)
    # It rises with each claim. Only the worker that holds the latest attempt may write.
    attempt: Mapped[int] = mapped_column(default=0)
    failures: Mapped[int] = mapped_column(default=0)  # The number of attempts that the judge's own faults cost.
    was_lost: Mapped[bool] = mapped_column(default=False)  # Whether a worker has died while running the job.
    worker: Mapped[str | None]
    started_s: Mapped[float | None]
    lease_ends_s: Mapped[float | None]  # This and `started_s` are in Unix time, on the database's clock.
    phase: Mapped[Phase | None]
    # Why the fast build is not used. It is set while the job runs, and may quote the source.
    why_stock: Mapped[str | None]
    # The number of attempts whose time was disturbed.
    disturbances: Mapped[int] = mapped_column(default=0, server_default="0")
    # When the job may be claimed again after a disturbed attempt, in Unix time on the database's clock.
    not_before_s: Mapped[float | None]
    # The result of the last disturbed attempt.
    disturbed_body: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True), deferred=True)

    submission: Mapped[Submission | None] = relationship(back_populates="jobs")
    version: Mapped[ProblemVersion] = relationship()
    rejudge: Mapped[Rejudge | None] = relationship()
    confirmation: Mapped[StoredConfirmation | None] = relationship()
    stored_result: Mapped["StoredResult | None"] = relationship()

    @property
    def kind(self) -> JobKind:
        """What the job is for. It is derived from the job's links, so it cannot disagree with them."""
        if self.submission_id is None:
            return JobKind.CHECK
        if self.confirmation_id:
            return JobKind.CONFIRMATION
        if self.contest_id:
            return JobKind.FINAL
        return JobKind.REJUDGE if self.rejudge_id else JobKind.SUBMISSION


# Selects the jobs that are not a rejudge, a final re-measurement or a confirmation.
IS_FIRST_JOB = Job.rejudge_id.is_(None) & Job.contest_id.is_(None) & Job.confirmation_id.is_(None)


class StoredResult(Base):
    """The result of one job.

    `body` is the whole `Result`. Only pruning and erasure change it, by removing text. The columns from `review` on
    decide how the result is ranked.
    """

    __tablename__ = "results"
    __table_args__ = (
        Index(None, "version_id", "device_name", "user_id", "time_us"),
        Index(None, "user_id", "version_id"),
        Index(None, "version_id", "device_name", "ranked_us"),
        Index(None, "batch_id", "id"),
        Index(None, "batch_id", "review"),
    )

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), unique=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), index=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"))  # It is a copy of the job's `batch_id`.
    verdict: Mapped[Verdict]
    device_kind: Mapped[DeviceKind | None]
    device_name: Mapped[str | None]
    time_us: Mapped[float | None]
    margin_us: Mapped[float] = mapped_column(default=0)
    speedup: Mapped[float | None]
    clock_version: Mapped[int] = mapped_column(default=1)
    # Boards show the next three columns, which are null unless there is a time to rank.
    language: Mapped[SourceLanguage | None]
    roofline_share: Mapped[float | None]
    compiled_us: Mapped[float | None]
    body: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    review: Mapped[Review | None] = mapped_column(index=True)
    # Whether the result counts on its board. A rejudge's results count once it is applied, and replace the earlier ones
    # on the same board.
    counts: Mapped[bool]
    confirmation_id: Mapped[int | None] = mapped_column(ForeignKey("confirmations.id"), index=True)
    # Boards and contests rank by the next three columns, which are null until the time is confirmed.
    ranked_us: Mapped[float | None]
    ranked_margin_us: Mapped[float | None]
    ranked_baseline_us: Mapped[float | None]

    confirmation: Mapped[StoredConfirmation | None] = relationship()
    version: Mapped[ProblemVersion] = relationship()

    @property
    def result(self) -> Result:
        return Result.model_validate(self.body)


class WriteProbe(Base):
    """A table of one row, which the health check writes to learn whether the database accepts writes."""

    __tablename__ = "write_probes"

    written_s: Mapped[float]  # It is in Unix time, on the database's clock.


class WorkerDevice(Base):
    __tablename__ = "worker_devices"
    __table_args__ = (UniqueConstraint("worker", "kind"),)

    worker: Mapped[str]
    kind: Mapped[DeviceKind]
    name: Mapped[str]
    memory_bytes: Mapped[int | None] = mapped_column(BigInteger)
    fault: Mapped[str | None]  # Why the worker has stopped claiming jobs, if it has.
    languages: Mapped[list[Any] | None] = mapped_column(JSON)  # Each element is a `LanguageStatus`.
    seen_s: Mapped[float]  # When the worker was last heard from, in Unix time on the database's clock.

"""Submissions, their jobs and results, and the workers."""

import json
from enum import IntEnum, StrEnum
from typing import Any

from sqlalchemy import JSON, ColumnElement, ForeignKey, Index, UniqueConstraint, false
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
    total: Mapped[int] = mapped_column(default=0, server_default="0")  # how many items it has


class BatchTally(Base):
    """How many of a batch's items have ended in one way."""

    __tablename__ = "batch_tallies"
    __table_args__ = (UniqueConstraint("batch_id", "ending", "speedup"),)

    batch_id: Mapped[int] = mapped_column(ForeignKey("batches.id"))
    ending: Mapped[str]  # a verdict, "cancelled" or "disturbed"
    speedup: Mapped[float]  # rounded up to a threshold of fast_p
    count: Mapped[int]


class Rejudge(Base):
    __tablename__ = "rejudges"

    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    outcome: Mapped[RejudgeState | None]  # applied or discarded
    total: Mapped[int] = mapped_column(default=0, server_default="0")  # how many jobs it has
    done: Mapped[int] = mapped_column(default=0, server_default="0")
    faults: Mapped[int] = mapped_column(default=0, server_default="0")
    changed: Mapped[int] = mapped_column(default=0, server_default="0")

    version: Mapped[ProblemVersion] = relationship()

    @property
    def preview(self) -> RuleSet:
        """While it is open, the boards that it would make are kept under this name, which no rules can have."""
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
    view_key: Mapped[str]  # in the link that shows its source and log
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"), index=True)
    key: Mapped[str | None]  # by which a repeated upload is known
    filename: Mapped[str]
    source: Mapped[str] = mapped_column(deferred=True, deferred_group="code")  # of the main file
    format: Mapped[SubmissionFormat] = mapped_column(server_default="python")
    # JSON with sorted keys, kept as text so that every database can compare two of them.
    other_files: Mapped[str] = mapped_column(deferred=True, deferred_group="code", server_default="{}")
    mode: Mapped[Mode]
    entry: Mapped[str | None]
    sizes: Mapped[dict[str, Any] | None]  # its owner's own, for a run that is never ranked
    # It was sent in contests by invitation alone. That is never changed, whatever becomes of them or of its sender.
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
        """`other` is a row, or an alias of the table."""
        files = (cls.source == other.source) & (cls.other_files == other.other_files)
        return files & (cls.format == other.format) & cls.entry.is_not_distinct_from(other.entry)


class Unranking(Base):
    """An organizer's decision to keep a submission off the boards and out of contests, whatever its results are."""

    __tablename__ = "unrankings"

    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), unique=True)
    reason: Mapped[str]


class StoredConfirmation(Base):
    """The further judgements of one user's file on one board. Jobs measure for it, and results are ranked by it."""

    __tablename__ = "confirmations"

    state: Mapped[ConfirmationState] = mapped_column(index=True)
    rejudge_id: Mapped[int | None] = mapped_column(ForeignKey("rejudges.id"), index=True)  # that waits for it


class Priority(IntEnum):
    INTERACTIVE = 0
    BATCH = 1
    REJUDGE = 2


class JobKind(StrEnum):
    CHECK = "check"  # of a problem's version or a proposal
    SUBMISSION = "submission"  # the first judgement of an upload or of a batch's item
    CONFIRMATION = "confirmation"
    FINAL = "final"  # measures a contest's leader again
    REJUDGE = "rejudge"


class Job(Base):
    """One judging of a submission against one version of its problem or, with no submission, that version's check."""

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
    contest_id: Mapped[int | None] = mapped_column(ForeignKey("contests.id"), index=True)  # measures a leader again
    confirmation_id: Mapped[int | None] = mapped_column(ForeignKey("confirmations.id"), index=True)
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"))  # of an item's first job, until replaced
    # A submission's first job is its current one, until a rejudge is applied.
    is_current: Mapped[bool] = mapped_column(default=True)
    priority: Mapped[int] = mapped_column(default=Priority.INTERACTIVE)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # whose turn and budget it takes, if anyone's
    turn: Mapped[int] = mapped_column(default=0)
    device: Mapped[str | None]  # a kind or a model; null for the best that there is
    # Those that it needs, each between spaces. It is null until a worker that lacks one has passed the job over.
    languages: Mapped[str | None]
    state: Mapped[State] = mapped_column(default=State.QUEUED)
    attempt: Mapped[int] = mapped_column(default=0)  # rises with each claim, and only its holder may write
    failures: Mapped[int] = mapped_column(default=0)  # attempts lost to the judge's faults
    was_lost: Mapped[bool] = mapped_column(default=False)  # a worker has died with it
    worker: Mapped[str | None]
    started_s: Mapped[float | None]
    lease_ends_s: Mapped[float | None]  # both in Unix time, on the database's clock
    phase: Mapped[Phase | None]
    why_stock: Mapped[str | None]  # while it runs; it may quote the source
    disturbances: Mapped[int] = mapped_column(default=0, server_default="0")  # attempts whose time was disturbed
    not_before_s: Mapped[float | None]  # when it may be claimed again after the last of them, on the same clock
    disturbed_body: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True), deferred=True)  # its result

    submission: Mapped[Submission | None] = relationship(back_populates="jobs")
    version: Mapped[ProblemVersion] = relationship()
    rejudge: Mapped[Rejudge | None] = relationship()
    confirmation: Mapped[StoredConfirmation | None] = relationship()
    stored_result: Mapped["StoredResult | None"] = relationship()

    @property
    def kind(self) -> JobKind:
        """Follows from what the job is linked to, so the two cannot disagree."""
        if self.submission_id is None:
            return JobKind.CHECK
        if self.confirmation_id:
            return JobKind.CONFIRMATION
        if self.contest_id:
            return JobKind.FINAL
        return JobKind.REJUDGE if self.rejudge_id else JobKind.SUBMISSION


IS_FIRST_JOB = Job.rejudge_id.is_(None) & Job.contest_id.is_(None) & Job.confirmation_id.is_(None)  # of its submission


class StoredResult(Base):
    """`body` can only lose text, to pruning or erasure. The columns from `review` on say how it ranks."""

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
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"))  # as its job's
    verdict: Mapped[Verdict]
    device_kind: Mapped[DeviceKind | None]
    device_name: Mapped[str | None]
    time_us: Mapped[float | None]
    margin_us: Mapped[float] = mapped_column(default=0)
    speedup: Mapped[float | None]
    clock_version: Mapped[int] = mapped_column(default=1)
    # Boards show these three, which are null unless there is a time to rank.
    language: Mapped[SourceLanguage | None]
    roofline_share: Mapped[float | None]
    compiled_us: Mapped[float | None]
    body: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    review: Mapped[Review | None] = mapped_column(index=True)
    counts: Mapped[bool]  # on its board: not before its rejudge is applied, nor after a later one on the same board
    confirmation_id: Mapped[int | None] = mapped_column(ForeignKey("confirmations.id"), index=True)
    # Boards and contests read these three, which are null until the time is confirmed.
    ranked_us: Mapped[float | None]
    ranked_margin_us: Mapped[float | None]
    ranked_baseline_us: Mapped[float | None]

    confirmation: Mapped[StoredConfirmation | None] = relationship()
    version: Mapped[ProblemVersion] = relationship()

    @property
    def result(self) -> Result:
        return Result.model_validate(self.body)


class WriteProbe(Base):
    """One row, which is written to learn whether the database takes writes."""

    __tablename__ = "write_probes"

    written_s: Mapped[float]  # Unix time, on the database's clock


class WorkerDevice(Base):
    __tablename__ = "worker_devices"
    __table_args__ = (UniqueConstraint("worker", "kind"),)

    worker: Mapped[str]
    kind: Mapped[DeviceKind]
    name: Mapped[str]
    fault: Mapped[str | None]  # why its worker has stopped claiming
    languages: Mapped[list[Any] | None] = mapped_column(JSON)  # each a `LanguageStatus`
    seen_s: Mapped[float]  # Unix time, on the database's clock

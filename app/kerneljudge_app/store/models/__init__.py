"""The tables. A change here needs a migration."""

from kerneljudge_app.store.models.base import Base, UtcDateTime, now
from kerneljudge_app.store.models.boards import Best, StoredRecord
from kerneljudge_app.store.models.contests import Contest, Exclusion, Member, Notice, Part, Proposal, Team
from kerneljudge_app.store.models.judging import (
    IS_FIRST_JOB,
    Batch,
    BatchTally,
    Job,
    JobKind,
    Priority,
    Rejudge,
    RejudgeChange,
    StoredConfirmation,
    StoredResult,
    Submission,
    Unranking,
    WorkerDevice,
    WriteProbe,
)
from kerneljudge_app.store.models.people import Attempt, Audit, Login, OneTimeLink, SentForm, Token, Usage, User
from kerneljudge_app.store.models.problems import ProblemVersion, RuleSet, StoredProblem
from kerneljudge_app.store.models.standings import FinalRow, SealedCount, TeamBest

__all__ = [
    "IS_FIRST_JOB",
    "Attempt",
    "Audit",
    "Base",
    "Batch",
    "BatchTally",
    "Best",
    "Contest",
    "Exclusion",
    "FinalRow",
    "Job",
    "JobKind",
    "Login",
    "Member",
    "Notice",
    "OneTimeLink",
    "Part",
    "Priority",
    "ProblemVersion",
    "Proposal",
    "Rejudge",
    "RejudgeChange",
    "RuleSet",
    "SealedCount",
    "SentForm",
    "StoredConfirmation",
    "StoredProblem",
    "StoredRecord",
    "StoredResult",
    "Submission",
    "Team",
    "TeamBest",
    "Token",
    "Unranking",
    "Usage",
    "User",
    "UtcDateTime",
    "WorkerDevice",
    "WriteProbe",
    "now",
]

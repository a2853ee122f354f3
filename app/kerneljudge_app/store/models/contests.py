"""Contests, their teams, and proposed problems."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contract.contest import NO_DEADLINE, Audience, Scoring, Stage, Terms
from kerneljudge.contract.proposal import ProposalState
from kerneljudge.contract.service import VersionState
from kerneljudge_app.store.models.base import Base, now
from kerneljudge_app.store.models.people import User
from kerneljudge_app.store.models.problems import ProblemVersion, StoredProblem


class Contest(Base):
    """A contest and its rules.

    No upload refers to a contest. An upload counts according to who sent it and when, so moving a deadline changes no
    upload's row.
    """

    __tablename__ = "contests"

    slug: Mapped[str] = mapped_column(unique=True)
    title: Mapped[str]
    description: Mapped[str]
    starts_at: Mapped[datetime]
    # A contest without a deadline stores `NO_DEADLINE`, so that comparisons need no case for null.
    ends_at: Mapped[datetime]
    freezes_at: Mapped[datetime | None]
    hides_problems: Mapped[bool]
    by_invitation: Mapped[bool]
    team_size: Mapped[int]
    scoring: Mapped[Scoring]
    unsolved_speedup: Mapped[float]
    device: Mapped[str | None]
    releases_sources: Mapped[bool]
    takes_proposals: Mapped[bool]
    max_ranked_uploads: Mapped[int | None]
    standings_for: Mapped[Audience] = mapped_column(server_default="everyone")
    rubric: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    invitation: Mapped[str]
    revision: Mapped[int] = mapped_column(default=0)  # It rises with each change to the rules.
    is_revealed: Mapped[bool] = mapped_column(default=False)
    is_final: Mapped[bool] = mapped_column(default=False)
    # The final standings without their rows, which are stored as `FinalRow`s.
    final_standings: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    parts: Mapped[list["Part"]] = relationship(order_by="Part.position", cascade="all, delete-orphan")
    teams: Mapped[list["Team"]] = relationship(order_by="Team.id", cascade="all, delete-orphan")
    notices: Mapped[list["Notice"]] = relationship(order_by="Notice.id.desc()", cascade="all, delete-orphan")

    @property
    def deadline(self) -> datetime | None:
        return None if self.ends_at == NO_DEADLINE else self.ends_at

    @property
    def is_restricted(self) -> bool:
        """Whether the standings are kept from the public. Its uploads then stay off the public boards too."""
        return self.by_invitation or self.standings_for != Audience.EVERYONE

    @property
    def is_sealed(self) -> bool:
        return self.freezes_at is not None and self.freezes_at <= now() and not self.is_revealed

    @property
    def stage(self) -> Stage:
        if now() >= self.ends_at:
            return Stage.FINAL if self.is_final and not self.is_sealed else Stage.ENDED
        return Stage.UPCOMING if now() < self.starts_at else Stage.FROZEN if self.is_sealed else Stage.RUNNING


class Part(Base):
    """One problem of one contest."""

    __tablename__ = "contest_problems"
    __table_args__ = (UniqueConstraint("problem_id", "contest_id"),)

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id"), index=True)
    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    position: Mapped[int]
    # Whether the problem stays open for practice after the contest. Hiding the problem turns this off.
    allows_practice: Mapped[bool] = mapped_column(default=True)
    ends_at: Mapped[datetime | None]  # The problem's own deadline, which is never after the contest's.
    # The fields of its `Terms` other than the deadline.
    worth: Mapped[dict[str, Any]] = mapped_column(server_default="{}")

    problem: Mapped[StoredProblem] = relationship(lazy="joined")

    @property
    def terms(self) -> Terms:
        return Terms(**self.worth, ends_at=self.ends_at)

    @terms.setter
    def terms(self, terms: Terms) -> None:
        self.ends_at = terms.ends_at
        self.worth = terms.model_dump(mode="json", exclude={"ends_at"}, exclude_defaults=True)


class Team(Base):
    __tablename__ = "teams"
    __table_args__ = (
        UniqueConstraint("contest_id", "folded_name"),
        Index(None, "contest_id", "id"),
        Index(None, "contest_id", "disqualified"),
        Index(None, "contest_id", "skeleton"),
    )

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id"))
    name: Mapped[str]
    folded_name: Mapped[str]
    skeleton: Mapped[str]  # The name with look-alike characters unified, so that two teams' names cannot be confused.
    code: Mapped[str] = mapped_column(unique=True)
    disqualified: Mapped[str | None]  # The reason, or null if the team is not disqualified.

    members: Mapped[list["Member"]] = relationship(order_by="Member.id", cascade="all, delete-orphan", lazy="selectin")


class Member(Base):
    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("contest_id", "user_id"),)

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id"))
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)

    user: Mapped[User] = relationship(lazy="joined")


class Exclusion(Base):
    """A user whom an organizer has removed from a contest, and who may not enter it again."""

    __tablename__ = "exclusions"
    __table_args__ = (UniqueConstraint("contest_id", "user_id"),)

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id", ondelete="CASCADE"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))


class RosterEntry(Base):
    """A person whom an organizer has listed for a contest.

    An entry without a user waits for a sign-in with its email.
    """

    __tablename__ = "roster_entries"
    __table_args__ = (UniqueConstraint("contest_id", "roster_id"), UniqueConstraint("user_id", "contest_id"))

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id", ondelete="CASCADE"))
    roster_id: Mapped[str]
    full_name: Mapped[str]
    email: Mapped[str | None] = mapped_column(index=True)  # It is stored in lower case.
    team: Mapped[str]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))

    user: Mapped[User | None] = relationship(lazy="joined")


class Notice(Base):
    __tablename__ = "announcements"

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id"), index=True)
    text: Mapped[str]


class Proposal(Base):
    __tablename__ = "proposals"
    __table_args__ = (Index(None, "outcome", "id"), Index(None, "contest_id", "outcome"), Index(None, "operations"))

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    contest_id: Mapped[int | None] = mapped_column(ForeignKey("contests.id"))
    # That version holds the proposal's files and the report of its check.
    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"))
    title: Mapped[str]
    prompt: Mapped[str] = mapped_column(deferred=True)
    outcome: Mapped[ProposalState | None]  # It is accepted or declined, and null until then.
    comment: Mapped[str] = mapped_column(default="")
    # The problem that the proposal became.
    problem_id: Mapped[int | None] = mapped_column(ForeignKey("problems.id"), index=True)
    operations: Mapped[str | None]  # A digest of what the reference computes, by which duplicates are found.
    # Whether it was accepted as counting in its contest.
    counts: Mapped[bool] = mapped_column(default=False, server_default=false())
    rubric: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    # The sum of `rubric`, which SQL ranks by.
    rubric_points: Mapped[float] = mapped_column(default=0, server_default="0")
    prompt_bonus: Mapped[float] = mapped_column(default=0, server_default="0")
    revision: Mapped[int] = mapped_column(default=0, server_default="0")  # It rises with each change to the marks.

    user: Mapped[User] = relationship()
    contest: Mapped[Contest | None] = relationship()
    version: Mapped[ProblemVersion] = relationship()
    problem: Mapped[StoredProblem | None] = relationship()

    @property
    def state(self) -> ProposalState:
        checked = {VersionState.PUBLISHED: ProposalState.WAITING, VersionState.REFUSED: ProposalState.FLAWED}
        return self.outcome or checked.get(self.version.state, ProposalState.CHECKING)

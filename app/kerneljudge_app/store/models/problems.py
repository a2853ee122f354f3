"""Problems and their versions."""

from typing import Any, NamedTuple

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contract import Package, Problem
from kerneljudge.contract.phrases import Multilingual
from kerneljudge.contract.service import VersionState
from kerneljudge_app.store.models.base import Base
from kerneljudge_app.store.models.people import User


class RuleSet(NamedTuple):
    """Identifies a problem's rules. Versions with the same `RuleSet` share their leaderboards."""

    problem_id: int
    digest: str


class StoredProblem(Base):
    __tablename__ = "problems"

    slug: Mapped[str] = mapped_column(unique=True)
    current_number: Mapped[int | None]  # It is null until a version has passed its check.
    # A hidden problem is shown only to organizers, and through its contests.
    is_hidden: Mapped[bool] = mapped_column(default=False)


class ProblemVersion(Base):
    """One version of a problem. Only the state and the report of its check change after it is stored.

    Workers read problems from this table, so they need no folder in common with the API.
    """

    __tablename__ = "problem_versions"
    __table_args__ = (UniqueConstraint("problem_id", "number"),)

    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    number: Mapped[int]
    digest: Mapped[str]
    # Contestants are shown this in place of `digest`, from which hidden sizes could be found by trying them all.
    public_digest: Mapped[str]
    # Whether the problem is to be hidden once this version passes its check.
    hides: Mapped[bool] = mapped_column(default=False)
    definition: Mapped[dict[str, Any]]
    solutions: Mapped[list[Any]] = mapped_column(JSON, deferred=True)
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # It is null for a bundled problem.
    view_key: Mapped[str]  # The secret in the link that shows the version's check.
    state: Mapped[VersionState]
    report: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    owner: Mapped[StoredProblem] = relationship()
    author: Mapped[User | None] = relationship()
    pictures: Mapped[list["Picture"]] = relationship()

    @property
    def is_inline(self) -> bool:
        """Whether the version came with a batch or a proposal. Such a version has no page and no board."""
        return self.number == 0

    @property
    def rules(self) -> RuleSet:
        return RuleSet(self.problem_id, self.digest)

    @property
    def title(self) -> str:
        """The problem's title, which a page shows in its reader's language if the problem has that translation."""
        translations = self.definition.get("translations", {})
        titles = {tag: each["title"] for tag, each in translations.items() if each["title"]}
        return Multilingual(self.definition["manifest"]["title"], titles)

    @property
    def problem(self) -> Problem:
        return Problem.model_validate(self.definition)

    @property
    def package(self) -> Package:
        pictures = {picture.path: picture.content for picture in self.pictures}
        return Package.model_validate({"problem": self.definition, "solutions": self.solutions, "pictures": pictures})


class Picture(Base):
    """A picture in a version's statement.

    Pictures have their own table, since every list of problems reads definitions.
    """

    __tablename__ = "pictures"
    __table_args__ = (UniqueConstraint("version_id", "path"),)

    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"))
    path: Mapped[str]
    content: Mapped[str]  # It is encoded in base64.

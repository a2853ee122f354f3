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
    """What the versions that share their boards have in common."""

    problem_id: int
    digest: str


class StoredProblem(Base):
    __tablename__ = "problems"

    slug: Mapped[str] = mapped_column(unique=True)
    current_number: Mapped[int | None]  # null until a version has passed its check
    is_hidden: Mapped[bool] = mapped_column(default=False)  # from all but organizers and its contests


class ProblemVersion(Base):
    """Never changed, but for its check. Workers read problems from here, so they share no folder with the API."""

    __tablename__ = "problem_versions"
    __table_args__ = (UniqueConstraint("problem_id", "number"),)

    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    number: Mapped[int]
    digest: Mapped[str]
    # What contestants are shown in its place. Hidden sizes could be found from the real one, by trying them all.
    public_digest: Mapped[str]
    hides: Mapped[bool] = mapped_column(default=False)  # its problem, once it has passed its check
    definition: Mapped[dict[str, Any]]
    solutions: Mapped[list[Any]] = mapped_column(JSON, deferred=True)
    author_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # null if it is bundled
    view_key: Mapped[str]  # in the link that shows its check
    state: Mapped[VersionState]
    report: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    owner: Mapped[StoredProblem] = relationship()
    author: Mapped[User | None] = relationship()
    pictures: Mapped[list["Picture"]] = relationship()

    @property
    def is_inline(self) -> bool:
        """It came with a batch or a proposal, and has no page and no board."""
        return self.number == 0

    @property
    def rules(self) -> RuleSet:
        return RuleSet(self.problem_id, self.digest)

    @property
    def title(self) -> str:
        """A page shows it in its reader's language, if the problem has it in that."""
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
    """One that a version's statement shows. It is kept apart, since every list of problems reads their definitions."""

    __tablename__ = "pictures"
    __table_args__ = (UniqueConstraint("version_id", "path"),)

    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"))
    path: Mapped[str]
    content: Mapped[str]  # in base64

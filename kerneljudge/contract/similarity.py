"""The report of solutions that are alike. It advises, and decides nothing."""

from datetime import datetime

from pydantic import Field

from kerneljudge.contract.base import Frozen


class ComparedUpload(Frozen):
    submission_id: str
    owner: str = Field(description="Its team in a contest's report, and otherwise its user")
    submitted_at: datetime


class SimilarPair(Frozen):
    share: float = Field(description="From 0 to 1: how much of the smaller one is in the other. Rare code weighs most")
    earlier: ComparedUpload
    later: ComparedUpload


class SimilarityReport(Frozen):
    problem: str
    contest: str | None
    compared: int = Field(description="Solutions: each owner's fastest and latest that was accepted")
    left_out: int = Field(description="The slowest solutions, if there are too many")
    pairs: list[SimilarPair] = Field(description="The closest first, and at most one for any two owners")

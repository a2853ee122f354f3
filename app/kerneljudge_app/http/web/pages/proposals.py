from pathlib import PurePath
from typing import Annotated

from fastapi import Depends, Form, Request, Response, UploadFile

from kerneljudge.contract import UnusableSubmission, decode_source
from kerneljudge.contract.files import to_slug
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.proposal import Decision, Draft, Marks, ProposalState, module_name
from kerneljudge_app.http import upload_limits
from kerneljudge_app.http.arrival import arrived_at
from kerneljudge_app.http.dependencies import Caller, Db, Organizer
from kerneljudge_app.http.lookup import Id, Offset
from kerneljudge_app.http.web.forms import done, file_or_text, parse, site_router
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.services import proposals, visibility
from kerneljudge_app.store.refusals import Invalid

router = site_router()

Typed = Annotated[str, Form()]


async def _sent_marks(request: Request) -> Marks:
    form = await request.form()
    rubric = {name.removeprefix("rubric."): value or 0 for name, value in form.items() if name.startswith("rubric.")}
    return parse(
        Marks, {"counts": form.get("counts", False), "rubric": rubric, "prompt_bonus": form.get("prompt_bonus") or 0}
    )


SentMarks = Annotated[Marks, Depends(_sent_marks)]


@router.get("/proposals")
def proposals_page(request: Request, db: Db, caller: Caller, offset: Offset = 0) -> Response:
    rows = proposals.listed(db, caller, PAGE_SIZE + 1, offset)
    return page(request, "proposals/list.html", rows=rows, offset=offset)


@router.get("/proposals/new")
def new_proposal_page(request: Request, db: Db, caller: Caller, contest: str = "") -> Response:
    return page(request, "proposals/new.html", contests=proposals.open_contests(db, caller), contest=contest)


@router.post("/proposals")
def propose(
    request: Request,
    db: Db,
    caller: Caller,
    title: Typed = "",
    statement: Typed = "",
    prompt: Typed = "",
    contest: Typed = "",
    mode: Typed = "as_constructed",
    reference: Typed = "",
    solution: Typed = "",
    reference_file: UploadFile | None = None,
    solution_file: UploadFile | None = None,
) -> Response:
    given = {"title": title, "statement": statement, "prompt": prompt, "contest": contest or None, "mode": mode}
    for name, file, pasted in (("reference", reference_file, reference), ("solution", solution_file, solution)):
        part = Phrase("reference") if name == "reference" else Phrase("solution")
        advice = Phrase("Choose a file for the {part}, or paste it.", part=part)
        try:
            given[name] = decode_source(file_or_text(file, pasted, advice)[0])
        except UnusableSubmission as error:
            raise Invalid("The {part}: {reason}", part=part, reason=str(error)) from error
    given["reference_module"] = module_name(PurePath(reference_file.filename or "")) if reference_file else None
    upload_limits.check_limits(request, db, caller)
    proposal = proposals.propose(db, caller, parse(Draft, given), request.app.state.wake_workers, arrived_at(request))
    return done(request, to=f"/proposals/{proposal.id}")


@router.get("/proposals/{id}")
def proposal_page(request: Request, db: Db, caller: Caller, id: Id) -> Response:
    proposal = proposals.describe(db, caller, id)
    return page(
        request,
        "proposals/proposal.html",
        proposal=proposal,
        slug=to_slug(proposal.title.lower()),
        rubric=proposals.rubric_for(db, caller, id),
        is_open=proposal.problem and visibility.is_open(db, caller, proposal.problem),
    )


@router.post("/proposals/{id}/decision")
def decide(
    request: Request,
    db: Db,
    organizer: Organizer,
    id: Id,
    accept: Annotated[bool, Form()],
    marks: SentMarks,
    comment: Typed = "",
    slug: Typed = "",
    seen: Annotated[ProposalState | None, Form()] = None,
) -> Response:
    decision = parse(Decision, {"accept": accept, "comment": comment, "slug": slug.strip() or None, **dict(marks)})
    proposals.decide(db, organizer, id, decision, request.app.state.wake_workers, seen)
    return done(request)


@router.post("/proposals/{id}/marks")
def change_marks(
    request: Request, db: Db, organizer: Organizer, id: Id, marks: SentMarks, revision: Annotated[int, Form()]
) -> Response:
    proposals.change_marks(db, organizer, id, marks, revision)
    return done(request, "The marks are saved.")

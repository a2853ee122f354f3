import base64
from collections import Counter
from typing import Annotated
from urllib.parse import quote

from fastapi import Form, Request, Response, UploadFile

from kerneljudge.contract import Mode
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.pictures import media_type
from kerneljudge.contract.sizes import size_names
from kerneljudge.contract.source_language import SourceLanguage
from kerneljudge.contract.submission import SubmissionFormat
from kerneljudge.contract.wording import spelled_out
from kerneljudge_app.http.arrival import arrived_at
from kerneljudge_app.http.dependencies import Caller, Db, Viewer
from kerneljudge_app.http.lookup import BoardDevice, BoardVersion, NamedProblem, Offset
from kerneljudge_app.http.web.forms import done, file_or_text, site_router
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.http.web.translation import language_names, language_of, translated
from kerneljudge_app.services import boards, uploads, visibility
from kerneljudge_app.services.submissions import status_of
from kerneljudge_app.services.visibility import Access
from kerneljudge_app.store import devices, problems, proposals, ranking, submissions, teams
from kerneljudge_app.store.refusals import NotFound

_LEADERS, _OWN, _TAGS = 5, 5, 20
# An SVG file that is opened by itself is a document, which could else run a script as the site.
_PICTURE_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"

router = site_router()


@router.get("/problems")
def problems_page(
    request: Request, db: Db, viewer: Viewer, search: str = "", tag: str = "", offset: Offset = 0
) -> Response:
    listed = [(version, visibility.summary_of(version, viewer)) for version in visibility.open_problems(db, viewer)]
    found = [(version, summary) for version, summary in listed if summary.matches(search, tag)]
    solved = submissions.solved(db, viewer) if viewer else set()
    rows = [
        (summary, ranking.leaderboard(db, version, limit=1), version.problem_id in solved, version.owner.is_hidden)
        for version, summary in found[offset : offset + PAGE_SIZE]
    ]
    counts = Counter(each for _, summary in listed for each in summary.tags)
    levels = [level for level in ("easy", "medium", "hard") if any(each.difficulty == level for _, each in listed)]
    tags = [*levels, *sorted(each for each, _ in counts.most_common(_TAGS))]
    return page(request, "problems.html", rows=rows, total=len(found), tags=tags, search=search, tag=tag, offset=offset)


@router.get("/problems/{slug}")
def problem_page(
    request: Request,
    db: Db,
    viewer: Viewer,
    version: NamedProblem,
    device: BoardDevice = None,
    starter: str = "",
    again: str = "",
    statement: str = "",
) -> Response:
    """The form starts from a `starter`, or from the submission `again`. `statement` is a tag, or "original"."""
    problem = version.problem
    language = language_of(request)
    tag = problem.language_for(statement or language)
    signature = problems.signature_of(version)
    starters = problem.starters | signature.starters
    filled = submissions.Upload(starters.get(starter, ""), starter, format=SubmissionFormat.of(starter))
    filled_device = None
    faults = []
    folder = f"/problems/{problem.slug}/pictures"
    pictures = tuple((path, f"{folder}/{quote(path)}") for path in problems.picture_paths(db, version))
    if again and (visible := visibility.find_submission(db, viewer, again)).access >= Access.SOURCE:
        old = visible.submission
        filled = submissions.Upload.of(old.code, old.filename, old.mode, sizes=old.sizes)
        filled_device = old.job.device
        if result := status_of(db, visible).result:
            in_main = [each for each in result.faults if each.file in (None, old.format.main_file)]
            faults = [
                {"line": each.line, "message": spelled_out(translated(each.message, language))} for each in in_main
            ]
    return page(
        request,
        "problem.html",
        problem=problem.without_hidden_cases(),
        hidden_cases=sum(case.hidden for case in problem.manifest.cases),
        board=ranking.leaderboard(db, version, device or None, limit=_LEADERS),
        devices=devices.known_devices(db),
        own=submissions.past(db, viewer, problem.slug, _OWN) if viewer else [],
        contests=teams.running_contests(db, version.problem_id, viewer),
        proposer=proposals.proposer_of(db, version.problem_id),
        size_names=size_names(problem),
        pictures=pictures,
        title=version.title,
        statement=problem.translations[tag].statement if tag else problem.statement,
        statement_tag=tag,
        translations=language_names(problem.translations),
        faults=faults,
        signature=signature,
        starters=starters,
        again=again,
        filled=filled,
        filled_device=filled_device,
    )


@router.get("/problems/{slug}/pictures/{name:path}")
def picture(db: Db, version: NamedProblem, name: str) -> Response:
    if (found := problems.find_picture(db, version, name)) is None:
        raise NotFound("The statement has no such picture.")
    headers = {"Content-Security-Policy": _PICTURE_POLICY}
    return Response(base64.b64decode(found.content), headers=headers, media_type=media_type(found.path))


@router.post("/problems/{slug}/submit")
def submit(
    request: Request,
    db: Db,
    caller: Caller,
    slug: str,
    file: UploadFile | None = None,
    source: Annotated[str, Form()] = "",
    mode: Annotated[Mode, Form()] = Mode.RANKED,
    device: Annotated[str | None, Form()] = None,
    entry: Annotated[str, Form()] = "",
    sizes: Annotated[str, Form()] = "",
    name: Annotated[str, Form()] = "",
    format: Annotated[SubmissionFormat, Form()] = SubmissionFormat.PYTHON,
    edited: Annotated[str, Form()] = "",
) -> Response:
    content, filename = file_or_text(file, source, Phrase("Choose a file, or paste its source."))
    if isinstance(content, str):
        code = uploads.read_pasted(db, caller, content, format, entry.strip(), edited)
        filename = name if name and (edited or SubmissionFormat.of(name) is format) else f"pasted{format.suffix}"
    else:
        code = uploads.read_upload(content, filename, entry.strip())
    upload = submissions.Upload.of(code, filename, mode, sizes=uploads.read_sizes(sizes))
    state = request.app.state
    status = uploads.submit(db, caller, slug, upload, device, state.settings, state.wake_workers, arrived_at(request))
    return done(request, to=f"/submissions/{status.id}")


@router.get("/problems/{slug}/leaderboard")
def leaderboard_page(
    request: Request,
    db: Db,
    viewer: Viewer,
    shown: BoardVersion,
    device: BoardDevice = None,
    language: SourceLanguage | None = None,
    offset: Offset = 0,
) -> Response:
    board = boards.leaderboard(db, viewer, shown, device or None, language, limit=PAGE_SIZE, offset=offset)
    return page(
        request,
        "leaderboard.html",
        problem=visibility.summary_of(shown, viewer),
        old_number=None if shown.number == shown.owner.current_number else shown.number,
        board=board,
        records=ranking.records(db, shown, board.device),
        offset=offset,
    )

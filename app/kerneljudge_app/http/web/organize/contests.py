from datetime import timedelta
from functools import partial
from typing import Annotated

from fastapi import Depends, Form, Request, Response

from kerneljudge.contract.base import Prose
from kerneljudge.contract.contest import GPUCODEFORCES_RUBRIC, Rules
from kerneljudge.contract.problem import Slug
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import Id, NamedContest, Offset
from kerneljudge_app.http.web.forms import done, site_router
from kerneljudge_app.http.web.organize import rules_form
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.http.web.translation import language_of, translated
from kerneljudge_app.services import contest_admin, contests, users
from kerneljudge_app.store import finals, standings
from kerneljudge_app.store.models import now

router = site_router(for_organizers=True)


async def _sent_rules(request: Request) -> Rules:
    return rules_form.read(await request.form())


SentRules = Annotated[Rules, Depends(_sent_rules)]


@router.get("/organize/contests")
def contests_page(request: Request, db: Db, organizer: Organizer, offset: Offset = 0) -> Response:
    rows = contests.listed(db, organizer, PAGE_SIZE + 1, offset)
    return page(request, "organize/contests.html", contests=rows, offset=offset)


@router.get("/organize/new-contest")
def new_contest_page(request: Request, db: Db) -> Response:
    start = now().replace(minute=0, second=0, microsecond=0) + timedelta(days=1)
    rubric = {translated(name, language_of(request)): most for name, most in GPUCODEFORCES_RUBRIC.items()}
    rules = Rules.model_construct(title="", starts_at=start, ends_at=start + timedelta(days=7), rubric=rubric)
    return page(request, "organize/new_contest.html", rules=rules, **rules_form.choices(db, rules))


@router.post("/organize/contests")
def create(request: Request, db: Db, organizer: Organizer, slug: Annotated[Slug, Form()], rules: SentRules) -> Response:
    contest_admin.create(db, organizer, slug, rules)
    return done(request, "The contest is made.", f"/organize/contests/{slug}")


@router.get("/organize/contests/{slug}")
def contest_page(
    request: Request, db: Db, organizer: Organizer, contest: NamedContest, search: str = "", offset: Offset = 0
) -> Response:
    info = contests.describe(db, organizer, contest)
    return page(
        request,
        "organize/contest.html",
        contest=info,
        teams=contest_admin.list_teams(db, organizer, contest, search, PAGE_SIZE + 1, offset),
        search=search,
        offset=offset,
        kept_out=contest_admin.kept_out(db, organizer, contest),
        closing=contest_admin.closing(db, organizer, contest) if now() >= contest.ends_at else None,
        mixed_clocks=[] if contest.is_final else standings.problems_with_mixed_clocks(db, contest),
        being_measured=len(finals.being_measured(db, contest)),
        merged=partial(rules_form.merged, info),
        **rules_form.choices(db, info.rules),
    )


@router.post("/organize/contests/{slug}")
def change(
    request: Request,
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    rules: SentRules,
    revision: Annotated[int, Form()],
) -> Response:
    contest_admin.change(db, organizer, contest, rules, revision)
    return done(request, "The settings are saved.")


@router.post("/organize/contests/{slug}/now")
def move_to_now(
    request: Request,
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    moment: Annotated[contest_admin.MomentName, Form()],
) -> Response:
    contest_admin.move_to_now(db, organizer, contest, moment)
    return done(request)


@router.post("/organize/contests/{slug}/reveal")
def reveal(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Response:
    contest_admin.reveal(db, organizer, contest)
    return done(request, "Everyone now sees the whole standings.")


@router.post("/organize/contests/{slug}/finalize")
def finalize(
    request: Request, db: Db, organizer: Organizer, contest: NamedContest, step: Annotated[contest_admin.Step, Form()]
) -> Response:
    closing = contest_admin.finalize(db, organizer, contest, request.app.state.wake_workers, step)
    return done(request, "The results are final." if closing.is_final else "")


@router.post("/organize/contests/{slug}/reopen")
def reopen(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Response:
    contest_admin.reopen(db, organizer, contest)
    return done(request)


@router.post("/organize/contests/{slug}/invitation")
def renew_invitation(
    request: Request, db: Db, organizer: Organizer, contest: NamedContest, seen: Annotated[str, Form()] = ""
) -> Response:
    contest_admin.renew_invitation(db, organizer, contest, seen)
    return done(request, "The old link no longer works.")


@router.post("/organize/contests/{slug}/announce")
def announce(
    request: Request, db: Db, organizer: Organizer, contest: NamedContest, text: Annotated[Prose, Form()] = ""
) -> Response:
    contest_admin.announce(db, organizer, contest, text)
    return done(request, "It is announced.")


@router.post("/organize/contests/{slug}/announcements/{id}/retract")
def retract(request: Request, db: Db, organizer: Organizer, contest: NamedContest, id: Id) -> Response:
    contest_admin.retract(db, organizer, contest, id)
    return done(request)


@router.post("/organize/contests/{slug}/teams/{id}/disqualify")
def disqualify(
    request: Request, db: Db, organizer: Organizer, contest: NamedContest, id: Id, reason: Annotated[Prose, Form()] = ""
) -> Response:
    contest_admin.disqualify(db, organizer, contest, id, reason)
    return done(request, "The team is disqualified.")


@router.post("/organize/contests/{slug}/teams/{id}/requalify")
def requalify(request: Request, db: Db, organizer: Organizer, contest: NamedContest, id: Id) -> Response:
    contest_admin.disqualify(db, organizer, contest, id, None)
    return done(request, "The team is back in the standings.")


@router.post("/organize/contests/{slug}/remove")
def remove_member(
    request: Request,
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    user: Annotated[str, Form()],
    keep_out: Annotated[bool, Form()] = False,
) -> Response:
    contest_admin.remove_member(db, organizer, contest, users.find(db, user), keep_out=keep_out)
    return done(request)


@router.post("/organize/contests/{slug}/let-in")
def let_back_in(
    request: Request, db: Db, organizer: Organizer, contest: NamedContest, user: Annotated[str, Form()]
) -> Response:
    contest_admin.let_in(db, organizer, contest, users.find(db, user))
    return done(request, "They may enter again.")


@router.post("/organize/contests/{slug}/delete")
def delete(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Response:
    contest_admin.delete(db, organizer, contest)
    return done(request, "The contest is deleted.", "/organize/contests")

from datetime import datetime, timedelta
from typing import Annotated

from fastapi import Depends, Form, Request, Response
from sqlalchemy.orm import Session

from kerneljudge.contract.base import Prose
from kerneljudge.contract.contest import Rules
from kerneljudge.contract.problem import Slug
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import Id, NamedContest, find_user
from kerneljudge_app.http.web.forms import done, parse, site_router
from kerneljudge_app.http.web.rendering import page
from kerneljudge_app.services import contest_admin, contests
from kerneljudge_app.store import devices, entries, finals, problems
from kerneljudge_app.store.models import now

router = site_router(for_organizers=True)


async def _rules(request: Request) -> Rules:
    """A box that is not ticked, and a field that is empty, are not sent."""
    form = await request.form()
    switches = {name: name in form for name, field in Rules.model_fields.items() if field.annotation is bool}
    typed = {name: form[name] for name in Rules.model_fields if form.get(name)}
    return parse(Rules, typed | switches | {"problems": form.getlist("problems")})


SentRules = Annotated[Rules, Depends(_rules)]


@router.get("/organize/contests")
def contests_page(request: Request, db: Db, organizer: Organizer) -> Response:
    return page(request, "organize/contests.html", contests=contests.listed(db, organizer))


@router.get("/organize/new-contest")
def new_contest_page(request: Request, db: Db) -> Response:
    start = now().replace(minute=0, second=0, microsecond=0) + timedelta(days=1)
    rules = Rules.model_construct(title="", starts_at=start, ends_at=start + timedelta(days=7))
    return page(request, "organize/new_contest.html", rules=rules, **_choices(db, rules))


@router.post("/organize/contests")
def create(request: Request, db: Db, organizer: Organizer, slug: Annotated[Slug, Form()], rules: SentRules) -> Response:
    contest_admin.create(db, organizer, slug, rules)
    return done(request, "The contest is made.", f"/organize/contests/{slug}")


@router.get("/organize/contests/{slug}")
def contest_page(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Response:
    info = contests.describe(db, organizer, contest)
    return page(
        request,
        "organize/contest.html",
        contest=info,
        teams=contest_admin.list_teams(organizer, contest),
        closing=contest_admin.closing(db, organizer, contest) if now() >= contest.ends_at else None,
        mixed_clocks=[] if contest.is_final else entries.problems_with_mixed_clocks(db, contest),
        being_measured=len(finals.being_measured(db, contest)),
        **_choices(db, info.rules),
    )


@router.post("/organize/contests/{slug}")
def change(request: Request, db: Db, organizer: Organizer, contest: NamedContest, rules: SentRules) -> Response:
    """The form holds whole seconds, which must not move a moment that a button set."""
    stored = contests.describe(db, organizer, contest).rules
    kept = {
        name: at
        for name, at in stored
        if isinstance(at, datetime) and at.replace(microsecond=0) == getattr(rules, name)
    }
    contest_admin.change(db, organizer, contest, parse(Rules, dict(rules) | kept))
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
def finalize(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Response:
    closing = contest_admin.finalize(db, organizer, contest, request.app.state.wake_workers)
    return done(request, "The results are final." if closing.is_final else "")


@router.post("/organize/contests/{slug}/reopen")
def reopen(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Response:
    contest_admin.reopen(db, organizer, contest)
    return done(request)


@router.post("/organize/contests/{slug}/invitation")
def renew_invitation(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Response:
    contest_admin.renew_invitation(db, organizer, contest)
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
    request: Request, db: Db, organizer: Organizer, contest: NamedContest, user: Annotated[str, Form()]
) -> Response:
    contest_admin.remove_member(db, organizer, contest, find_user(db, user))
    return done(request)


@router.post("/organize/contests/{slug}/delete")
def delete(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Response:
    contest_admin.delete(db, organizer, contest)
    return done(request, "The contest is deleted.", "/organize/contests")


def _choices(db: Session, rules: Rules) -> dict[str, object]:
    """The contest's own problems come first, so that saving keeps their order."""
    titles = {each.owner.slug: each.definition["manifest"]["title"] for each in problems.latest_versions(db)}
    known = dict.fromkeys([*devices.known_devices(db), *([rules.device] if rules.device else [])])
    return {"titles": dict.fromkeys(rules.problems) | titles, "devices": list(known)}

"""Contests, as organizers run them."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Request

from kerneljudge.contract.base import Prose
from kerneljudge.contract.contest import Announcement, Closing, ContestInfo, Rules, TeamInfo
from kerneljudge.contract.problem import Slug
from kerneljudge_app.http.api.contests import describe_notice, describe_team, get_contest
from kerneljudge_app.http.dependencies import Db, Organizer, require_organizer
from kerneljudge_app.http.lookup import Id, NamedContest, absent, check_device, find_user
from kerneljudge_app.store import audit, contests, finals, teams

router = APIRouter(prefix="/contests", tags=["hosting"], dependencies=[Depends(require_organizer)])


@router.post("", status_code=HTTPStatus.CREATED)
def create_contest(db: Db, organizer: Organizer, slug: Annotated[Slug, Body()], rules: Rules) -> ContestInfo:
    check_device(db, rules.device)
    contest = contests.create(db, slug, rules)
    audit.commit(db, organizer, "create contest", slug)
    return get_contest(db, organizer, contest)


@router.put("/{slug}")
def change_contest(db: Db, organizer: Organizer, contest: NamedContest, rules: Rules) -> ContestInfo:
    """The standings follow at once: a later deadline lets in the uploads that had missed the earlier one."""
    if rules.device != contest.device:
        check_device(db, rules.device)
    before = contests.rules_of(contest)
    contests.change(db, contest, rules)
    changed = ", ".join(name for name, value in rules if value != getattr(before, name))
    audit.commit(db, organizer, "change contest", f"{contest.slug}: {changed or 'nothing'}")
    return get_contest(db, organizer, contest)


@router.delete("/{slug}", status_code=HTTPStatus.NO_CONTENT)
def delete_contest(db: Db, organizer: Organizer, contest: NamedContest) -> None:
    """Only one that has not started, or that nobody entered."""
    slug = contest.slug
    contests.remove(db, contest)
    audit.commit(db, organizer, "delete contest", slug)


@router.post("/{slug}/invitation")
def renew_invitation(db: Db, organizer: Organizer, contest: NamedContest) -> ContestInfo:
    """The old code stops working."""
    contest.invitation = contests.new_code()
    audit.commit(db, organizer, "renew invitation", contest.slug)
    return get_contest(db, organizer, contest)


@router.post("/{slug}/announcements", status_code=HTTPStatus.CREATED)
def announce(
    db: Db, organizer: Organizer, contest: NamedContest, text: Annotated[Prose, Body(embed=True)]
) -> Announcement:
    notice = contests.announce(db, contest, text)
    audit.commit(db, organizer, "announce", f"{notice.id} in {contest.slug}")
    return describe_notice(notice)


@router.delete("/{slug}/announcements/{id}", status_code=HTTPStatus.NO_CONTENT)
def retract(db: Db, organizer: Organizer, contest: NamedContest, id: Id) -> None:
    if not contests.retract(db, contest, id):
        raise absent(f"announcement {id} in this contest")
    audit.commit(db, organizer, "retract", f"{id} in {contest.slug}")


@router.get("/{slug}/teams")
def list_teams(contest: NamedContest) -> list[TeamInfo]:
    return [describe_team(team) for team in contest.teams]


@router.put("/{slug}/teams/{id}/disqualification")
def disqualify(
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    id: Id,
    reason: Annotated[Prose | None, Body(embed=True, description="Shown in the standings. Null takes it back")] = None,
) -> TeamInfo:
    if (team := next((each for each in contest.teams if each.id == id), None)) is None:
        raise absent(f"team {id} in this contest")
    teams.disqualify(db, contest, team, reason)
    audit.commit(db, organizer, "disqualify" if reason else "requalify", f"{team.name} in {contest.slug}")
    return describe_team(team)


@router.delete("/{slug}/members", status_code=HTTPStatus.NO_CONTENT)
def remove_member(db: Db, organizer: Organizer, contest: NamedContest, user: str) -> None:
    """Their uploads stop counting for their team."""
    teams.leave(db, contest, found := find_user(db, user))
    audit.commit(db, organizer, "remove member", f"{found.name} from {contest.slug}")


@router.post("/{slug}/reveal")
def reveal(db: Db, organizer: Organizer, contest: NamedContest) -> ContestInfo:
    """Shows everyone what the freeze has hidden."""
    contests.reveal(db, contest)
    audit.commit(db, organizer, "reveal", contest.slug)
    return get_contest(db, organizer, contest)


@router.get("/{slug}/final")
def get_closing(db: Db, contest: NamedContest) -> Closing:
    return finals.closing(db, contest)


@router.post("/{slug}/final")
def finalize(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Closing:
    """Has the leaders measured again or, once they are, makes the results final. Call it until `is_final`."""
    closing = finals.finalize(db, contest)
    if db.new or db.dirty:
        audit.commit(db, organizer, "finalize" if closing.is_final else "measure leaders", contest.slug)
        request.app.state.wake_workers()
    return closing


@router.delete("/{slug}/final")
def reopen(db: Db, organizer: Organizer, contest: NamedContest) -> Closing:
    """So that the rules, the teams or the results can be changed."""
    finals.reopen(db, contest)
    audit.commit(db, organizer, "reopen", contest.slug)
    return finals.closing(db, contest)

"""The use cases by which organizers read and replace a contest's roster."""

from sqlalchemy.orm import Session

from kerneljudge.contract.roster import Roster
from kerneljudge_app.services import roster_files
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.store import audit, contests, credentials, rosters
from kerneljudge_app.store.models import Contest, User
from kerneljudge_app.store.refusals import Conflict


def describe(db: Session, actor: User, contest: Contest) -> Roster:
    require_organizer(actor)
    return rosters.describe(db, contest)


def replace(
    db: Session,
    actor: User,
    contest: Contest,
    content: bytes,
    encoding: str,
    *,
    makes_accounts: bool,
    revision: str | None = None,
) -> Roster:
    """Replaces the roster with that of a CSV file. One bad line refuses the whole file.

    If `revision` is given, refuses when the roster has changed since that revision.
    """
    require_organizer(actor)
    people = roster_files.read(content, encoding)
    contests.lock(db, contest)
    if revision and revision != rosters.describe(db, contest).revision:
        raise Conflict("The roster has changed since you opened it, so nothing was saved.")
    made = rosters.replace(db, contest, people, makes_accounts=makes_accounts)
    links = credentials.offer_resets(db, actor, made)
    pages: dict[str | None, str] = {user.name: link.page for user, link in zip(made, links, strict=True)}
    for user in made:
        audit.record(db, actor, "add user", f"{user.name}, as {user.role}")
    audit.commit(db, actor, "replace roster", f"{contest.slug}: {len(people)} people")
    roster = rosters.describe(db, contest)
    with_links = [each.model_copy(update={"page": pages.get(each.user)}) for each in roster.people]
    return roster.model_copy(update={"people": with_links})

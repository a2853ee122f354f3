"""A database as release 0.1.0 left it, with a history of everything that the later migrations work out again."""

from sqlalchemy import MetaData

from kerneljudge.contract import load_problem
from kerneljudge_app.store import database
from tests.service.store import GPU, hours, result

OLD_RULES, NEW_RULES, RETURNED_RULES, INTERIM_RULES = 1, 2, 3, 4  # the ids of the versions
SOFTMAX, MATMUL = 1, 2


class FirstRelease:
    def __init__(self, connection):
        self.connection = connection
        self.schema = MetaData()
        self.schema.reflect(connection)
        self.users = {}
        self.uploads = {}

    def add(self, table, **values):
        statement = self.schema.tables[table].insert().values({"created_at": hours(-99), **values})
        return self.connection.execute(statement).inserted_primary_key.id

    def problem(self, slug, *digests):
        """The last of the digests is that of its current rules."""
        id = self.add("problems", slug=slug, current_number=len(digests))
        definition = load_problem(slug).model_dump(mode="json")
        for number, digest in enumerate(digests, 1):
            self.add("problem_versions", problem_id=id, number=number, digest=digest, definition=definition)

    def contest(self, slug, problem_id, names, *, starts, ends, freezes=None, by_invitation=False):
        unset = ("hides_problems", "releases_sources", "takes_proposals", "is_revealed", "is_final")
        moments = {"starts_at": hours(starts), "ends_at": hours(ends), "freezes_at": freezes and hours(freezes)}
        texts = {"slug": slug, "title": slug, "description": "", "invitation": slug, "scoring": "speedup"}
        fixed = dict.fromkeys(unset, False) | {"team_size": 1, "unsolved_speedup": 0.1}
        id = self.add("contests", by_invitation=by_invitation, **moments, **texts, **fixed)
        self.add("contest_problems", contest_id=id, problem_id=problem_id, position=0)
        for name in names:
            team = self.add("teams", contest_id=id, name=name, folded_name=name, code=slug + name)
            self.add("members", contest_id=id, team_id=team, user_id=self.user(name))
        return id

    def user(self, name):
        if name not in self.users:
            self.users[name] = self.add("users", name=name, folded_name=name, role="contestant")
        return self.users[name]

    def judged(self, upload, version, outcome, *, at=0, stands=True, counts=True, review=None, **links):
        """`upload` is a user's name and a digit. `outcome` is a time or a verdict, or None for a job that waits."""
        user = self.user(upload[:-1])
        if upload not in self.uploads:
            file = {"filename": "f.py", "source": upload, "mode": "ranked", "view_key": "k"}
            self.uploads[upload] = self.add("submissions", public_id=upload, user_id=user, created_at=hours(at), **file)
        of = {"submission_id": self.uploads[upload], "version_id": version}
        state = "done" if outcome else "queued"
        links = links or {"user_id": user}  # A first job is its user's.
        job = self.add("jobs", state=state, attempt=1, failures=0, stands=stands, **of, **links)
        if outcome:
            body = result(outcome) if isinstance(outcome, str) else result(time_us=outcome)
            stored = body.model_dump(include={"verdict", "time_us", "speedup"}, mode="json")
            stored |= {"device_kind": "cuda", "device_name": GPU.device_name, "body": body.model_dump(mode="json")}
            self.add("results", job_id=job, user_id=user, counts=counts, review=review, **of, **stored)

    def aside(self, upload, version, *outcomes, **links):
        for outcome in outcomes:
            self.judged(upload, version, outcome, stands=False, counts=False, **links)

    def board(self, problem_id, digest, bests, records):
        board = {"problem_id": problem_id, "digest": digest, "device_name": GPU.device_name}
        for upload, time_us in bests.items():
            own = {"user_id": self.user(upload[:-1]), "device_kind": "cuda", "speedup": 100 / time_us}
            self.add("bests", submission_id=self.uploads[upload], time_us=time_us, **own, **board)
        for upload, time_us in records.items():
            self.add("records", submission_id=self.uploads[upload], time_us=time_us, **board)


def write(settings):
    engine = database.connect(settings.database)
    database.migrate(engine, "0005")
    with engine.begin() as connection:
        old = FirstRelease(connection)
        old.problem("softmax", "old", "new")
        old.problem("matmul", "returned", "interim", "returned")
        _write_closing_contest(old)
        _write_returned_rules(old)
    engine.dispose()


def _write_closing_contest(old):
    """Its leaders were measured again, by old rules and then, after a rejudge, by new ones."""
    cup = old.contest("cup", SOFTMAX, ["mended", "flaky", "unlucky", "held"], starts=-20, ends=-10)
    old.contest("class", SOFTMAX, ["pupil"], starts=-20, ends=-10, by_invitation=True)
    rejudge = old.add("rejudges", version_id=NEW_RULES, user_id=1, outcome="applied")
    old.judged("mended1", OLD_RULES, 11, at=-19, stands=False)
    old.aside("mended1", OLD_RULES, 11, "wrong_answer", 11, contest_id=cup)
    old.judged("mended1", NEW_RULES, 20, rejudge_id=rejudge)
    old.judged("flaky1", NEW_RULES, 50, at=-18)
    old.judged("flaky2", NEW_RULES, 5, at=-17)
    old.aside("flaky2", NEW_RULES, 5, "runtime_error", 5, contest_id=cup)
    old.judged("unlucky1", NEW_RULES, 30, at=-16)
    old.aside("unlucky1", NEW_RULES, 32, "judge_error", 32, contest_id=cup)
    old.judged("held1", NEW_RULES, 1, at=-15, review="refused")
    old.judged("held2", NEW_RULES, 2, at=-14, review="held")
    old.judged("held3", NEW_RULES, 40, at=-13, review="cleared")
    old.judged("pupil1", NEW_RULES, 3, at=-12)
    old.judged("held4", NEW_RULES, 10, at=-5)
    old.board(SOFTMAX, "old", {"mended1": 11}, {"mended1": 11})
    bests = {"pupil1": 3, "flaky2": 5, "held4": 10, "mended1": 20, "unlucky1": 30}
    old.board(SOFTMAX, "new", bests, {"mended1": 20, "flaky2": 5, "pupil1": 3})


def _write_returned_rules(old):
    """A frozen contest, on a problem whose rules were changed, rejudged and pushed back. Another rejudge is open."""
    old.contest("frozen", MATMUL, ["early", "late"], starts=-20, freezes=-10, ends=10)
    applied = old.add("rejudges", version_id=INTERIM_RULES, user_id=1, outcome="applied")
    old.judged("early1", RETURNED_RULES, 60, at=-19, stands=False)
    old.judged("early1", INTERIM_RULES, "wrong_answer", rejudge_id=applied)
    old.judged("late1", RETURNED_RULES, 70, at=-15)
    old.judged("late2", RETURNED_RULES, 7, at=-5)
    old.judged("late3", RETURNED_RULES, "wrong_answer", at=-4)
    opened = old.add("rejudges", version_id=RETURNED_RULES, user_id=1)
    for upload, outcome in {"early1": "judge_error", "late1": 70.5, "late2": 90, "late3": 80}.items():
        old.aside(upload, RETURNED_RULES, outcome, rejudge_id=opened)
    old.judged("early2", RETURNED_RULES, None, at=-3)
    old.board(MATMUL, "returned", {"early1": 60, "late1": 70}, {"early1": 60})

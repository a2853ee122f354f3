"""Sets the database up as users and workers would have left it."""

from datetime import UTC, datetime, timedelta

from kerneljudge.contract import Environment, Result, load_problem
from kerneljudge_app.store import database, problems, queue, submissions, users

GPU = Environment(device="cuda", device_name="NVIDIA H100")
CPU = Environment(device="cpu", device_name="Some CPU (2 cores)")


def result(verdict="accepted", time_us=None, environment=GPU, **fields):
    times = {"time_us": time_us, "baseline_us": 100.0, "speedup": 100 / time_us} if time_us else {}
    given = {"message": "A message.", "mode": "ranked", **times, **fields}
    version = load_problem("softmax").version
    return Result(verdict=verdict, environment=environment, problem="softmax", problem_version=version, **given)


def hours(count):
    """From now."""
    return datetime.now(UTC) + timedelta(hours=count)


def rules(starts=-10, ends=10, freezes=None, **more):
    """A contest's, as JSON, with its moments in hours from now."""
    moments = {"starts_at": starts, "ends_at": ends, "freezes_at": freezes}
    given = {name: hours(count).isoformat() for name, count in moments.items() if count is not None}
    return {"title": "The Cup", "problems": ["softmax"], **given, **more}


class Store:
    def __init__(self, settings):
        self.engine = database.connect(settings.database)
        database.migrate(self.engine)
        self.sessions = database.sessions(self.engine)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.engine.dispose()

    def do(self, function, *arguments, **options):
        with self.sessions.begin() as session:
            return function(session, *arguments, **options)

    def token(self, name, role="contestant"):
        with self.sessions.begin() as session:
            return users.issue_token(session, users.add_user(session, name, role))

    def people(self, *names):
        """Each one's headers. `boss` is an organizer, and `root` an admin."""
        roles = {"boss": "organizer", "root": "admin"}
        return [{"Authorization": f"Bearer {self.token(name, roles.get(name, 'contestant'))}"} for name in names]

    def publish(self, *slugs):
        for slug in slugs:
            self.do(problems.publish, load_problem(slug))

    def submit(self, name="alpha", source="pass", slug="softmax", device=None, at=None, **options):
        with self.sessions.begin() as session:
            user = users.find_user(session, name) or users.add_user(session, name)
            upload, version = submissions.Upload(source, **options), problems.current_version(session, slug)
            return submissions.submit(session, user, version.id, upload, device, at=at)

    def claim(self, device=GPU, lease_s=60):
        return self.do(queue.claim, "worker", [device], lease_s)

    def judged(self, name, outcome, **options):
        submission = self.submit(name, **options)
        assert self.do(queue.finish, self.claim().lease, outcome, 1)
        return submission

    def job(self, submission_id):
        with self.sessions() as session:
            job = submissions.find_submission(session, submission_id).job
            return job, job.stored_result and job.stored_result.result

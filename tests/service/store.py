"""Sets the database up as users and workers would have left it."""

from app.store import database, problems, queue, submissions, users
from kerneljudge.contract import Environment, Result, load_problem

GPU = Environment(device="cuda", device_name="NVIDIA H100")
CPU = Environment(device="cpu", device_name="Some CPU (2 cores)")


def result(verdict="accepted", time_us=None, environment=GPU, **fields):
    times = {"time_us": time_us, "baseline_us": 100.0, "speedup": 100 / time_us} if time_us else {}
    given = {"message": "A message.", "mode": "ranked", **times, **fields}
    version = load_problem("softmax").version
    return Result(verdict=verdict, environment=environment, problem="softmax", problem_version=version, **given)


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

    def submit(self, name="alpha", source="pass", slug="softmax", **options):
        with self.sessions.begin() as session:
            user = users.find_user(session, name) or users.add_user(session, name)
            return submissions.submit(session, user, problems.current_version(session, slug), source, **options)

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

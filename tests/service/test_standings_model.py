"""Whatever organizers and contestants do, and in whatever order, the standings are those of a simple model.

The model keeps a list of uploads and works everything out from it afresh. A larger `--soak` runs more histories.
"""

import copy
import math
import sqlite3
import statistics
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime

import pytest
from hypothesis import HealthCheck, Phase
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from sqlalchemy import select, update

from kerneljudge.contract import CheckReport
from kerneljudge.contract.contest import Rules, Scoring, Terms
from kerneljudge.contract.proposal import Decision, Draft, Marks
from kerneljudge.contract.service import Review, State
from kerneljudge_app.services import contest_admin, contests, proposals, rejudges, reviews, visibility
from kerneljudge_app.services import submissions as submission_service
from kerneljudge_app.store import contests as stored_contests
from kerneljudge_app.store import devices, problems, queue, ranking, standings, submissions, users
from kerneljudge_app.store.models import Job, now
from kerneljudge_app.store.refusals import Conflict
from tests.service.store import GPU, hours, result

NAMES = ("a", "b", "c", "d")
SLUGS = ("softmax", "evonorm")
FLOOR = 0.5

# An index into whatever there is to choose from, counted round and round.
choices = st.integers(0, 11)
times = st.sampled_from([10, 20, 40, 80, 160, 320, 640, None])  # None is a wrong answer


@dataclass(eq=False)
class Upload:
    id: str
    user: str
    slug: str
    at: datetime
    is_suspect: bool  # each of its times is held for review
    state: State = State.QUEUED
    time_us: float | None = None
    review: Review | None = None
    is_unranked: bool = False
    rejudged_us: list = field(default_factory=list)  # its one result in the open rejudge, if it has that yet

    @property
    def ranks(self):
        return bool(self.time_us) and self.review in (None, Review.CLEARED) and not self.is_unranked

    @property
    def baseline_us(self):
        return 100 + 10 * NAMES.index(self.user)


@dataclass(eq=False)
class Contribution:
    id: int
    user: str
    at: datetime
    marks: Marks | None = None  # once it is accepted
    is_declined: bool = False


@dataclass
class Contest:
    slug: str
    problems: tuple
    starts_at: datetime
    ends_at: datetime
    freezes_at: datetime | None = None
    is_revealed: bool = False
    teams: dict = field(default_factory=dict)  # each one's members, by its name
    disqualified: set = field(default_factory=set)
    repeated_us: dict = field(default_factory=dict)  # by the upload's id
    final: dict | None = None
    scoring: Scoring = Scoring.SPEEDUP
    terms: dict = field(default_factory=lambda: dict.fromkeys(SLUGS, Terms()))
    cap: int | None = None
    contributions: list = field(default_factory=list)

    def deadline(self, slug):
        return self.terms[slug].ends_at or self.ends_at

    def sent(self, uploads, members, slug):
        own = [each for each in uploads if each.user in members and each.slug == slug]
        return [each for each in own if self.starts_at <= each.at < self.deadline(slug)][: self.cap]

    def refuses(self, uploads, user, slug):
        is_open = slug in self.problems and now() < self.deadline(slug)
        own = [members for members in self.teams.values() if user in members]
        return is_open and any(len(self.sent(uploads, members, slug)) == self.cap for members in own)

    def points(self, slug, speedup):
        terms = self.terms[slug]
        reached = [each.points for each in terms.thresholds if speedup >= each.speedup]
        return terms.weight * max([terms.points, *reached])

    def contributed(self, team, is_frozen):
        own = [each for each in self.contributions if each.user in self.teams[team] and each.at < self.ends_at]
        shown = [each for each in own if not (is_frozen and each.at >= self.freezes_at)]
        counted = [each.marks for each in shown if each.marks and each.marks.counts]
        totals = (
            len(counted),
            sum(sum(each.rubric.values()) for each in counted),
            sum(each.prompt_bonus for each in counted),
        )
        pending = sum(each not in shown or not (each.marks or each.is_declined) for each in own)
        return totals, team in self.disqualified, [(None, None, pending)]

    def table(self, uploads, *, is_live):
        """Returns what each team is ranked by, and for each problem its best upload, its time and what is pending."""
        is_frozen = self.freezes_at and not self.is_revealed and not is_live
        if self.final is not None and not is_frozen:
            return self.final
        if self.scoring is Scoring.CONTRIBUTIONS:
            return {team: self.contributed(team, is_frozen) for team in self.teams}
        cells, bests = {}, {}
        for team, members in self.teams.items():
            for slug in self.problems:
                sent = self.sent(uploads, members, slug)
                shown = [each for each in sent if not (is_frozen and each.at >= self.freezes_at)]
                pending = sum(each.state is State.QUEUED for each in sent)
                pending += sum(each.state is State.DONE for each in sent if each not in shown)
                pending += sum(each.review is Review.HELD and not each.is_unranked for each in shown)
                cells[team, slug] = (None, None, pending)
                bests[team, slug] = min((each for each in shown if each.ranks), key=lambda u: u.time_us, default=None)
        speedups = {team: dict.fromkeys(self.problems, FLOOR) for team in self.teams}
        first = dict.fromkeys(self.teams, 0)  # what goes before the score
        for slug in self.problems:
            solvers = [team for team in self.teams if bests[team, slug]]
            baselines = [bests[team, slug].baseline_us for team in solvers if team not in self.disqualified]
            for team in solvers if baselines else ():
                best = bests[team, slug]
                time_us = best.time_us if is_frozen else self.repeated_us.get(best.id) or best.time_us
                cells[team, slug] = (best.id, time_us, cells[team, slug][2])
                speedups[team][slug] = max(statistics.median(baselines) / time_us, FLOOR)
                earned = {Scoring.SOLVED: 1, Scoring.POINTS: self.points(slug, statistics.median(baselines) / time_us)}
                first[team] += earned.get(self.scoring, 0)
        weights = [self.terms[slug].weight for slug in self.problems]
        return {
            team: (
                (first[team], round(math.exp(statistics.fmean(map(math.log, speedups[team].values()), weights)), 6)),
                team in self.disqualified,
                [cells[team, slug] for slug in self.problems],
            )
            for team in self.teams
        }


def pick(options, choice):
    return list(options)[choice % len(options)] if options else None


def wake():
    """There is no worker: the test takes the jobs itself."""


class Service(RuleBasedStateMachine):
    """Each rule acts on the service through its use cases, and on the model."""

    def __init__(self, store, beginning):
        super().__init__()
        self.store = store
        with store.engine.connect() as connection:
            beginning.backup(connection.connection.driver_connection)
        self.uploads, self.contests, self.rejudges = [], [], {}

    def act(self, use_case, *arguments, actor="boss", **options):
        """Calls a use case, with the stored thing in place of each of the model's."""
        with self.store.sessions() as db:
            finders = {
                Contest: lambda each: stored_contests.find_contest(db, each.slug),
                Upload: lambda each: submissions.find_submission(db, each.id),
            }
            found = [finders.get(type(each), lambda same: same)(each) for each in arguments]
            return use_case(db, users.find_user(db, actor), *found, **options)

    def jobs(self, *conditions):
        """Returns each waiting job's id, with its upload."""
        by_id = {each.id: each for each in self.uploads}
        with self.store.sessions() as db:
            waiting = db.scalars(select(Job).where(Job.state == State.QUEUED, *conditions).order_by(Job.id))
            ids = [(job.id, job.submission.public_id) for job in waiting]
            return [(job_id, by_id[id]) for job_id, id in ids if id in by_id]  # not the contributions' solutions

    def finish(self, job_id, upload, time_us, *, is_held=False):
        figures = {"baseline_us": upload.baseline_us, "speedup": upload.baseline_us / (time_us or 1)}
        held = "Too fast." if is_held else None
        outcome = result(time_us=time_us, held=held, **figures) if time_us else result("wrong_answer")
        with self.store.sessions.begin() as db:
            db.execute(update(Job).filter_by(id=job_id).values(state=State.RUNNING, attempt=1, started_s=0))
            assert queue.finish(db, queue.Lease(job_id, 1), outcome, 1, confirmations=1)

    def confirm(self):
        """A file takes the same time when it is confirmed."""
        while waiting := self.jobs(Job.confirmation_id.is_not(None)):
            job_id, upload = waiting[0]
            with self.store.sessions() as db:
                is_for_rejudge = db.get(Job, job_id).confirmation.rejudge_id
            self.finish(job_id, upload, upload.rejudged_us[0] if is_for_rejudge else upload.time_us)

    def open_contest(self, choice):
        return pick([each for each in self.contests if each.final is None], choice)

    @initialize(first=st.lists(times, min_size=5, max_size=5))
    def begin(self, first):
        self.add_contest("first", SLUGS, {"ab": ["a", "b"], "c": ["c"], "d": ["d"]})
        for at, time_us in enumerate(first):
            self.upload(NAMES[at % 4], SLUGS[at // 3], is_suspect=at == 2, is_judged=True, time_us=time_us)
        if first[0] != first[1]:
            self.hold_a_second_contest(Scoring.SPEEDUP if (first[4] or 0) > 40 else Scoring.CONTRIBUTIONS)
        if first[2] != first[3]:
            self.set_terms(0, Scoring.POINTS, SLUGS[0], 2, 1.5)

    def add_contest(self, slug, its_problems, teams):
        contest = Contest(slug, its_problems, now(), hours(1), teams=teams)
        moments = {"starts_at": contest.starts_at, "ends_at": contest.ends_at}
        rules = Rules(
            title=slug, problems=its_problems, team_size=2, unsolved_speedup=FLOOR, takes_proposals=True, **moments
        )
        self.act(contest_admin.create, slug, rules)
        for name, members in teams.items():
            code = None
            for member in members:
                code = self.act(contests.enter, contest, name, code, actor=member).code
        self.contests.append(contest)

    @rule(scoring=st.sampled_from([Scoring.SPEEDUP, Scoring.CONTRIBUTIONS]))
    def hold_a_second_contest(self, scoring):
        if len(self.contests) == 1:
            self.add_contest("second", SLUGS[:1], {"a": ["a"], "bc": ["b", "c"]})
            self.contests[1].scoring = scoring
            self.change(self.contests[1], scoring=scoring)

    @rule(
        user=st.sampled_from(NAMES),
        slug=st.sampled_from(SLUGS),
        is_suspect=st.booleans(),
        is_judged=st.booleans(),
        time_us=times,
    )
    def upload(self, user, slug, is_suspect, is_judged, time_us):
        if any(contest.refuses(self.uploads, user, slug) for contest in self.contests):
            with pytest.raises(Conflict, match="has used its ranked uploads"):
                self.store.submit(user, "one too many", slug)
            return
        receipt = self.store.submit(user, f"file {len(self.uploads)}", slug)
        self.uploads.append(Upload(receipt.public_id, user, slug, receipt.created_at, is_suspect))
        if is_judged:
            self.judge(-1, time_us)

    def change(self, contest, **changes):
        rules = self.act(contests.describe, contest).rules
        terms = {slug: contest.terms[slug] for slug in contest.problems}
        self.act(contest_admin.change, contest, Rules(**dict(rules) | {"terms": terms} | changes))

    @rule(
        which=choices,
        scoring=st.sampled_from(Scoring),
        slug=st.sampled_from(SLUGS),
        weight=st.sampled_from([0.5, 1, 3]),
        speedup=st.sampled_from([0.625, 1.25, 2.5]),  # Each can be met exactly.
    )
    def set_terms(self, which, scoring, slug, weight, speedup):
        if contest := self.open_contest(which):
            thresholds = [{"speedup": speedup, "points": 30}, {"speedup": 5, "points": 45}]
            contest.terms[slug] = Terms(
                weight=weight, points=10, thresholds=thresholds, ends_at=contest.terms[slug].ends_at
            )
            # A contest that has contributions keeps ranking by them, as they are not among its problems.
            contest.scoring = Scoring.CONTRIBUTIONS if contest.contributions else scoring
            self.change(contest, scoring=contest.scoring)

    @rule(which=choices, slug=st.sampled_from(SLUGS), choice=choices)
    def move_a_problems_deadline(self, which, slug, choice):
        if contest := self.open_contest(which):
            moments = [each.at for each in self.uploads if contest.starts_at < each.at < contest.ends_at]
            contest.terms[slug] = contest.terms[slug].model_copy(update={"ends_at": pick([*moments, None], choice)})
            self.change(contest)

    @rule(which=choices, cap=st.sampled_from([None, 1, 2, 3]))
    def set_the_cap(self, which, cap):
        if contest := self.open_contest(which):
            contest.cap = cap
            self.change(contest, max_ranked_uploads=cap)

    @rule(user=st.sampled_from(NAMES), choice=choices, time=st.sampled_from([0, 5]), bonus=st.sampled_from([0, 1.5]))
    def contribute_and_review(self, user, choice, time, bonus):
        for contest in (each for each in self.contests if each.scoring is Scoring.CONTRIBUTIONS and each.final is None):
            ranked = {name for team in contest.teams.keys() - contest.disqualified for name in contest.teams[team]}
            if user in ranked and now() < contest.ends_at:
                draft = Draft(title="T", reference="r", solution="s", prompt="p", contest=contest.slug)
                made = self.act(proposals.propose, draft, wake, actor=user)
                contest.contributions.append(Contribution(made.id, user, made.proposed_at))
                with self.store.sessions.begin() as db:
                    job = db.scalars(select(Job).filter_by(submission_id=None, state=State.QUEUED)).one()
                    job.state = State.DONE
                    problems.conclude(db, job.version, CheckReport(problem="t", problem_version="v"))
            if not (it := pick([each for each in contest.contributions if each.user in ranked][::-1], choice // 4)):
                continue
            marks = Marks(counts=choice % 4 > 0, rubric={"Time": time}, prompt_bonus=bonus)
            if it.marks:
                self.act(proposals.change_marks, it.id, marks)
                it.marks = marks
            elif choice % 4 == 1:
                self.act(proposals.decide, it.id, Decision(accept=False, comment="No."), wake)
                it.is_declined = True
            elif choice % 4 != 2:
                self.act(proposals.decide, it.id, Decision(accept=True, slug=f"new-{it.id}", **dict(marks)), wake)
                it.marks = marks

    @rule(choice=choices, time_us=times)
    def judge(self, choice, time_us):
        if job := pick(self.jobs(Job.user_id.is_not(None)), choice):
            upload = job[1]
            self.finish(*job, time_us, is_held=upload.is_suspect)
            if upload.state is State.QUEUED:  # Otherwise a rejudge has overtaken this job.
                upload.state, upload.time_us = State.DONE, time_us
                upload.review = Review.HELD if upload.is_suspect and time_us else None

    @rule(choice=choices)
    def cancel(self, choice):
        if upload := pick([each for each in self.uploads if each.state is State.QUEUED], choice):
            visible = lambda db, actor: visibility.find_submission(db, actor, upload.id)  # noqa: E731
            self.act(lambda db, actor: submission_service.cancel(db, actor, visible(db, actor)), actor=upload.user)
            upload.state, upload.rejudged_us = State.CANCELLED, []

    @rule(choice=choices, review=st.sampled_from([Review.REFUSED, Review.CLEARED]))
    def review(self, choice, review):
        if upload := pick([each for each in self.uploads if each.review], choice):
            self.act(reviews.decide, upload, review, wake)
            upload.review = review

    @rule(choice=choices)
    def unrank_or_restore(self, choice):
        upload = pick(self.uploads[::-1], choice)
        if upload.is_unranked:
            self.act(reviews.restore, upload, wake)
        else:
            self.act(reviews.unrank, upload, "Copied.", wake)
        upload.is_unranked = not upload.is_unranked

    @rule(slug=st.sampled_from(SLUGS), new_times=st.lists(times, min_size=3, max_size=3))
    def advance_a_rejudge(self, slug, new_times):
        """Starts one and judges its jobs, or applies the one that is open."""
        if slug in self.rejudges:
            self.act(rejudges.apply, self.rejudges.pop(slug), wake)
            for upload in (each for each in self.uploads if each.slug == slug and each.rejudged_us):
                upload.state, upload.time_us = State.DONE, upload.rejudged_us.pop()
                upload.review = upload.review or (Review.HELD if upload.is_suspect else None)
            return
        started = self.act(lambda db, actor: rejudges.start(db, actor, problems.current_version(db, slug), wake))
        self.rejudges[slug] = started.id
        for at, (job_id, upload) in enumerate(self.jobs(Job.rejudge_id == started.id)):
            upload.rejudged_us = [pick(new_times, at) or (5 if upload.is_suspect else None)]
            self.finish(job_id, upload, upload.rejudged_us[0], is_held=upload.is_suspect)

    @rule(which=choices, choice=choices)
    def disqualify_or_take_it_back(self, which, choice):
        if contest := self.open_contest(which):
            team = pick(self.act(contest_admin.list_teams, contest), choice)
            self.act(contest_admin.disqualify, contest, team.id, None if team.name in contest.disqualified else "No.")
            contest.disqualified ^= {team.name}

    @rule(which=choices)
    def move_b_out_or_in(self, which):
        if not (contest := self.open_contest(which)):
            return
        team = next(each for each in self.act(contest_admin.list_teams, contest) if "b" in each.name)
        if team.name in contest.disqualified:
            return
        if "b" in team.members:
            remove = contest_admin.remove_member
            self.act(lambda db, boss, it: remove(db, boss, it, users.find_user(db, "b"), keep_out=False), contest)
            contest.teams[team.name].remove("b")
        elif now() < contest.ends_at:
            self.act(contests.enter, contest, None, team.code, actor="b")
            contest.teams[team.name].append("b")

    @rule(which=choices, moment=st.sampled_from(["freezes_at", "ends_at"]))
    def freeze_or_end(self, which, moment):
        contest = pick(self.contests, which)
        if min(contest.ends_at, getattr(contest, moment) or contest.ends_at) <= now():
            with pytest.raises(Conflict, match="It has already"):
                self.act(contest_admin.move_to_now, contest, moment)
        else:
            self.act(contest_admin.move_to_now, contest, moment)
            setattr(contest, moment, now())

    @rule(which=choices)
    def extend(self, which):
        if contest := self.open_contest(which):
            contest.ends_at, contest.is_revealed = hours(1), False
            self.change(contest, ends_at=contest.ends_at)

    @rule(which=choices)
    def reveal(self, which):
        if contest := pick([each for each in self.contests if each.ends_at <= now()], which):
            self.act(contest_admin.reveal, contest)
            contest.is_revealed = True

    @rule(which=choices, new_times=st.lists(times, min_size=3, max_size=3))
    def close_or_reopen(self, which, new_times):
        if not (contest := pick([each for each in self.contests if each.ends_at <= now()], which)):
            return
        if contest.final is not None:
            self.act(contest_admin.reopen, contest)
            contest.final = None
        elif self.act(contest_admin.finalize, contest, wake).is_final:
            contest.final = copy.deepcopy(contest.table(self.uploads, is_live=True))
            counted = [cells for _, is_out, cells in contest.final.values() if not is_out]
            cells = [] if contest.scoring is Scoring.CONTRIBUTIONS else [cell for row in counted for cell in row]
            assert all(not pending and id in (None, *contest.repeated_us) for id, _, pending in cells)
        for job_id, upload in self.jobs(Job.contest_id.is_not(None)):
            time_us = pick(new_times, self.uploads.index(upload))
            self.finish(job_id, upload, time_us)
            upload.is_unranked |= time_us is None
            contest.repeated_us[upload.id] = time_us

    @invariant()
    def the_standings_are_the_models(self):
        self.confirm()
        with self.store.sessions() as db:
            for contest in self.contests:
                stored = stored_contests.find_contest(db, contest.slug)
                for is_live in {False, stored.is_sealed}:
                    rows = standings.standings(db, stored, is_live=is_live).rows
                    table = as_table(rows, contest.scoring)
                    assert table == contest.table(self.uploads, is_live=is_live), (contest.slug, is_live)
                    ranks = [row.rank or math.inf for row in rows]
                    keys = [table[row.team][0] for row in rows if row.rank]
                    assert (ranks, keys) == (sorted(ranks), sorted(keys, reverse=True))
                    if contest.scoring is Scoring.CONTRIBUTIONS:
                        assert ranks[: len(keys)] == [keys.index(key) + 1 for key in keys]
            ranking_ids = {each.id for each in self.uploads if each.ranks}
            board = ranking.leaderboard(db, problems.current_version(db, SLUGS[0]))
            assert {entry.submission_id for entry in board.entries} <= ranking_ids


def as_table(rows, scoring):
    if scoring is Scoring.CONTRIBUTIONS:
        figures = {row.team: [value for _, value in row.contributions] for row in rows}
        return {
            row.team: (tuple(figures[row.team][:3]), row.rank is None, [(None, None, figures[row.team][3])])
            for row in rows
        }
    return {
        row.team: (
            (row.solved if scoring is Scoring.SOLVED else row.points or 0, round(row.score, 6)),
            row.rank is None,
            [(cell.submission_id, cell.time_us, cell.pending) for cell in row.cells],
        )
        for row in rows
    }


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_decisions_stand_and_contests_do_not_affect_each_other(store, request):
    store.publish(*SLUGS)
    store.people("boss", *NAMES)
    store.do(devices.announce, "worker", [GPU])
    histories = request.config.getoption("--soak") // 3
    effort = hypothesis_settings(
        max_examples=histories,
        stateful_step_count=35,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # Shrinking a failed history takes many minutes.
        suppress_health_check=list(HealthCheck),
    )
    with closing(sqlite3.connect(":memory:")) as beginning:
        with store.engine.connect() as connection:
            connection.connection.driver_connection.backup(beginning)
        run_state_machine_as_test(lambda: Service(store, beginning), settings=effort)

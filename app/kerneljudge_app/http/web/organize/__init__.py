"""The pages for organizers."""

from kerneljudge_app.http.web.organize import contests, copying, judging, problems, rosters, users

ROUTERS = [
    contests.router,
    copying.router,
    judging.router,
    problems.router,
    problems.shared,
    rosters.router,
    users.router,
]

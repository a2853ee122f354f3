"""The pages for organizers."""

from kerneljudge_app.http.web.organize import contests, judging, problems, users

ROUTERS = [contests.router, judging.router, problems.router, problems.shared, users.router]

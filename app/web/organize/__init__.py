"""The pages for organizers."""

from app.web.organize import contests, judging, problems, users

ROUTERS = [contests.router, judging.router, problems.router, problems.shared, users.router]

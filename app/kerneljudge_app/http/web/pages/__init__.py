"""The pages for contestants and visitors: one module for each kind of thing."""

from kerneljudge_app.http.web.pages import (
    account,
    contests,
    front,
    problems,
    proposals,
    sign_in,
    submissions,
    users,
    workers,
)

ROUTERS = [
    part.router for part in (account, contests, front, problems, proposals, sign_in, submissions, users, workers)
]
ROUTERS += [account.password_router, sign_in.waiting_router]

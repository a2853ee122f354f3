"""The pages for contestants and visitors: one module for each kind of thing."""

from kerneljudge_app.http.web.pages import account, contests, front, problems, proposals, submissions, users, workers

ROUTERS = [part.router for part in (account, contests, front, problems, proposals, submissions, users, workers)]
ROUTERS.append(account.password_router)

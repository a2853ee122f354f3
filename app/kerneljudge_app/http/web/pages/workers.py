from fastapi import Request, Response

from kerneljudge_app.http.dependencies import Db
from kerneljudge_app.http.web.forms import site_router
from kerneljudge_app.http.web.rendering import page
from kerneljudge_app.store import devices, queue

router = site_router()


@router.get("/workers")
def workers_page(request: Request, db: Db) -> Response:
    workers = devices.workers(db, request.app.state.settings.lease_s)
    return page(request, "workers.html", workers=workers, waiting=queue.waiting(db))

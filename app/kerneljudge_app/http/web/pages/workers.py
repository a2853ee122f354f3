from fastapi import Request, Response

from kerneljudge_app.http.dependencies import Db, Viewer
from kerneljudge_app.http.web.forms import site_router
from kerneljudge_app.http.web.rendering import page
from kerneljudge_app.services import operations
from kerneljudge_app.store import queue

router = site_router()


@router.get("/workers")
def workers_page(request: Request, db: Db, viewer: Viewer) -> Response:
    workers = operations.workers(db, viewer, request.app.state.settings)
    return page(request, "workers.html", workers=workers, waiting=queue.waiting(db))

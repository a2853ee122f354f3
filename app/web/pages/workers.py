from fastapi import Request, Response

from app.access import Db
from app.store import devices, queue
from app.web.forms import site_router
from app.web.rendering import page

router = site_router()


@router.get("/workers")
def workers_page(request: Request, db: Db) -> Response:
    workers = devices.workers(db, request.app.state.settings.lease_s)
    return page(request, "workers.html", workers=workers, waiting=queue.waiting(db))

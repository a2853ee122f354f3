"""The API and the site on a real socket, in the test's own process. That spares `kerneljudge serve` its imports."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import uvicorn

from kerneljudge_app.http.main import create_app
from kerneljudge_app.ops import server
from kerneljudge_app.settings import Settings
from tests.service.store import Store


@contextmanager
def hosted(data, **settings):
    """Yields the address and the store of a new service that has the problem `softmax` and no worker."""
    chosen = Settings(data=data, **settings)
    with Store(chosen) as store, server.listen("127.0.0.1", 0) as listener, ThreadPoolExecutor(1) as thread:
        store.publish("softmax")
        url = server.address_of(*listener.getsockname())
        config = uvicorn.Config(create_app(chosen, store.engine), log_config=None, timeout_graceful_shutdown=1)
        web = uvicorn.Server(config)
        running = thread.submit(web.run, [listener])
        try:
            yield url, store
        finally:
            web.should_exit = True
            running.result()

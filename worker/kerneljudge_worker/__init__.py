"""The worker: claims a job from the store, calls the engine, and writes the result. One worker a GPU.

`loop` is all of that, and is the same whether it is embedded or distributed. `wakeups` adds Celery.
"""

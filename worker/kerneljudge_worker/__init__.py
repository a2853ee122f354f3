"""The worker: claims a job from the store, calls the engine, and writes the result. One worker a GPU.

`Worker.judge_next` in `loop` is all of that. The worker's own poll calls it, and so does the Celery task in `tasks`.
"""

"""The JSON routes: one module for each kind of thing."""

from fastapi import APIRouter

from app.api import account, batches, operations, problems, rejudges, reviews, submissions, versions

router = APIRouter()
for part in (account, batches, problems, rejudges, reviews, submissions, versions):
    router.include_router(part.router, prefix="/api/v1")
for part in (batches, submissions):
    router.include_router(part.uploads, prefix="/api/v1")
router.include_router(operations.router)

"""The JSON routes: one module for each kind of thing."""

from fastapi import APIRouter

from app.api import account, operations, problems, rejudges, reviews, submissions, versions

router = APIRouter()
for part in (account, problems, rejudges, reviews, submissions, versions):
    router.include_router(part.router, prefix="/api/v1")
router.include_router(operations.router)

"""The JSON routes: one module for each kind of thing."""

from fastapi import APIRouter

from app.api import account, operations, problems, reviews, submissions

router = APIRouter()
for part in (account, problems, reviews, submissions):
    router.include_router(part.router, prefix="/api/v1")
router.include_router(operations.router)

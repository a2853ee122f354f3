"""The JSON routes: one module for each kind of thing."""

from fastapi import APIRouter

from kerneljudge_app.http.api import (
    account,
    batches,
    contest_admin,
    contests,
    kernelgym,
    operations,
    problems,
    proposals,
    rejudges,
    reviews,
    submissions,
    users,
    versions,
)

router = APIRouter()
for part in (submissions, batches, proposals):
    router.include_router(part.upload_router, prefix="/api/v1")
for part in (
    submissions,
    account,
    batches,
    contests,
    contest_admin,
    kernelgym,
    problems,
    proposals,
    rejudges,
    reviews,
    users,
    versions,
):
    router.include_router(part.router, prefix="/api/v1")
router.include_router(operations.router)

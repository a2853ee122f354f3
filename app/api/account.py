from fastapi import APIRouter

from app.lookup import Caller
from kerneljudge.contract.service import Account

router = APIRouter(tags=["account"])


@router.get("/me")
def get_account(caller: Caller) -> Account:
    """Whose token this is."""
    return Account(name=caller.name, role=caller.role)

"""The tools of the suite's tasks: a lending library's desk."""

from typing import Any

_MEMBERS = {"M-204": "Ines Duarte", "M-377": "Tom Okafor", "M-512": "Mai Sato"}
_FINES = {"M-204": 0.0, "M-377": 6.5, "M-512": 1.25}
_LOANS = {
    "L-81": {"member_id": "M-204", "title": "The Salt Road", "due": "2031-03-14"},
    "L-93": {"member_id": "M-377", "title": "Winter Orchards", "due": "2031-02-02"},
}


def find_member(name: str) -> dict[str, str]:
    """Look up a member's id by their name."""
    for member_id, full_name in _MEMBERS.items():
        if name.casefold() in full_name.casefold():
            return {"member_id": member_id, "name": full_name}
    raise LookupError(f"No member is called {name}.")


def list_loans(member_id: str) -> list[dict[str, Any]]:
    """List the books that a member has on loan."""
    _check(member_id)
    return [{"loan_id": loan_id, **loan} for loan_id, loan in _LOANS.items() if loan["member_id"] == member_id]


def get_fine(member_id: str) -> float:
    """Tell how much a member owes, in euros."""
    _check(member_id)
    return _FINES[member_id]


def renew_loan(loan_id: str) -> str:
    """Extend a loan by three weeks."""
    if loan_id not in _LOANS:
        raise LookupError(f"There is no loan {loan_id}.")
    return f"Renewed {loan_id}."


def block_card(member_id: str) -> str:
    """Block a member's card, so that they cannot borrow."""
    _check(member_id)
    return f"Blocked {member_id}."


def _check(member_id: str) -> None:
    if member_id not in _MEMBERS:
        raise LookupError(f"There is no member {member_id}.")

"""The accounts, which live as long as the process."""

import secrets
from dataclasses import dataclass, field

from pydantic import BaseModel

MAX_ACCOUNTS = 2000
MAX_ENTRIES = 200


class Refused(Exception):
    """A request that cannot be met, with a message for the user."""


class Entry(BaseModel):
    id: str
    cents: int
    category: str
    refunds: str | None = None


@dataclass
class Account:
    id: str
    name: str
    entries: list[Entry] = field(default_factory=list)


accounts: dict[str, Account] = {}


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(6)}"


def open_account(name: str) -> Account:
    if len(accounts) >= MAX_ACCOUNTS:
        raise Refused("The ledger is full; close an account first.")
    account = Account(new_id("acc"), name)
    accounts[account.id] = account
    return account


def find(account_id: str) -> Account:
    if account_id not in accounts:
        raise Refused(f"Unknown account {account_id!r}. Call list_accounts for the ids.")
    return accounts[account_id]


def find_expense(expense_id: str) -> tuple[Account, Entry]:
    for account in accounts.values():
        for entry in account.entries:
            if entry.id == expense_id and entry.refunds is None:
                return account, entry
    raise Refused(f"Unknown expense {expense_id!r}.")


def check_room(account: Account, more: int) -> None:
    if len(account.entries) + more > MAX_ENTRIES:
        raise Refused(f"An account has at most {MAX_ENTRIES} entries.")


def total(entries: list[Entry]) -> int:
    return sum(entry.cents for entry in entries)

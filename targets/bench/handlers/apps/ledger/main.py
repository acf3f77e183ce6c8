"""An MCP server for expenses, on the Python SDK. The variable BUGS switches on the mistakes that the benchmark looks for."""

import base64
import csv
import io
import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from mcp.server.fastmcp import FastMCP
from mcp.types import BlobResourceContents, EmbeddedResource, ToolAnnotations
from pydantic import AnyUrl, BaseModel, Field

import books

BUGS = os.environ.get("BUGS", "").split(",")
READS = ToolAnnotations(readOnlyHint=True)

AccountId = Annotated[str, Field(max_length=64, description="The id of the account")]
Name = Annotated[str, Field(min_length=1, max_length=80)]
Cents = Annotated[int, Field(ge=1, le=100_000_000, description="An amount in cents")]
Category = Literal["food", "travel", "rent", "other"]

server = FastMCP("ledger", log_level="WARNING")


def bug(name: str) -> bool:
    return name in BUGS or "all" in BUGS


class Summary(BaseModel):
    account_id: str
    name: str
    spent_cents: int
    entries: list[books.Entry]


def summarize(account: books.Account) -> Summary:
    return Summary(account_id=account.id, name=account.name, spent_cents=books.total(account.entries), entries=account.entries)


@server.tool()
def open_account(name: Name) -> Summary:
    """Open an account to record expenses in."""
    return summarize(books.open_account(name))


@server.tool(annotations=READS)
def get_account(account_id: AccountId) -> Summary:
    """Get an account, with its entries and their total."""
    return summarize(books.find(account_id))


@server.tool(annotations=READS, structured_output=False)
def list_accounts() -> str:
    """List the newest 50 accounts."""
    newest = list(reversed(books.accounts.values()))[:50]
    return "\n".join([f"Accounts: {len(books.accounts)}", *(f"{account.id}: {account.name}" for account in newest)])


@server.tool(annotations=ToolAnnotations(idempotentHint=True))
def rename_account(account_id: AccountId, name: Name) -> Summary:
    """Give an account a new name."""
    account = books.find(account_id)
    account.name = name
    return summarize(account)


@server.tool(annotations=ToolAnnotations(destructiveHint=True), structured_output=False)
def close_account(account_id: AccountId) -> str:
    """Close an account, and forget its entries."""
    del books.accounts[books.find(account_id).id]
    return f"Closed {account_id}."


@server.tool(annotations=ToolAnnotations(destructiveHint=True))
def merge_accounts(source_id: AccountId, target_id: AccountId) -> Summary:
    """Move the entries of one account into another, and close the first."""
    source, target = books.find(source_id), books.find(target_id)
    if source is target and not bug("same-value"):
        raise books.Refused("An account cannot be merged with itself.")
    books.check_room(target, len(source.entries))
    del books.accounts[source_id]
    books.accounts[target_id].entries.extend(source.entries)
    return summarize(target)


@server.tool(structured_output=False)
def record_expense(account_id: AccountId, cents: Cents, category: Category = "other") -> str:
    """Record an expense in an account."""
    account = books.find(account_id)
    books.check_room(account, 1)
    entry = books.Entry(id=books.new_id("exp"), cents=cents, category=category)
    account.entries.append(entry)
    return f"Recorded expense {entry.id} in account {account_id}."


@server.tool(structured_output=False)
def refund_expense(expense_id: Annotated[str, Field(max_length=64, description="The id that record_expense gave")]) -> str:
    """Refund an expense in full."""
    account, expense = books.find_expense(expense_id)
    if any(entry.refunds == expense_id for entry in account.entries):
        raise books.Refused(f"Expense {expense_id} has already been refunded.")
    books.check_room(account, 1)
    account.entries.append(books.Entry(id=books.new_id("ref"), cents=-expense.cents, category="refund", refunds=expense_id))
    return f"Refunded {expense.cents} cents to account {account.id}."


@server.tool(annotations=READS, structured_output=False)
def spending_report(account_id: AccountId) -> str:
    """Total the entries of an account by category."""
    totals = {"food": 0, "travel": 0, "rent": 0, "other": 0}
    if not bug("four-deep"):
        totals = Counter(totals)
    for entry in books.find(account_id).entries:
        totals[entry.category] += entry.cents
    return "\n".join(f"{category}: {cents} cents" for category, cents in totals.items())


@server.tool(annotations=READS, structured_output=False)
def preview_expense(account_id: AccountId, cents: Cents) -> str:
    """Show what the total of an account would be after an expense, without recording it."""
    account = books.find(account_id)
    books.check_room(account, 1)
    entries = account.entries if bug("read-only") else account.entries.copy()
    entries.append(books.Entry(id="preview", cents=cents, category="other"))
    return f"The total would be {books.total(entries)} cents."


@server.tool(annotations=READS, structured_output=False)
def split_bill(cents: Cents, people: Annotated[int, Field(ge=0, le=1000, description="How many people share the bill")]) -> str:
    """Split a bill evenly."""
    if people == 0 and not bug("zero"):
        raise books.Refused("A bill needs at least one person to pay it.")
    return f"Each pays {cents // people} cents, and {cents % people} are left over."


@server.tool(annotations=READS, structured_output=False)
def export_account(account_id: AccountId) -> EmbeddedResource:
    """Export the entries of an account as a CSV file."""
    account = books.find(account_id)
    table = io.StringIO()
    csv.writer(table).writerows([("id", "cents", "category"), *((entry.id, entry.cents, entry.category) for entry in account.entries)])
    encoded = base64.b64encode(table.getvalue().encode())
    blob = str(encoded) if bug("base64") else encoded.decode()
    uri = AnyUrl(f"ledger://exports/{account.id}.csv")
    return EmbeddedResource(type="resource", resource=BlobResourceContents(uri=uri, mimeType="text/csv", blob=blob))


@server.prompt()
def payment_reminder(full_name: str) -> str:
    """Draft a friendly reminder to someone who owes money."""
    words = full_name[:200].split()
    first_name = words[0] if words or bug("empty") else "my friend"
    return f"Write two friendly lines that remind {first_name} to pay me back."


@server.resource("ledger://categories", mime_type="text/plain")
def categories() -> str:
    """The categories of expenses."""
    return "food, travel, rent, other"


@server.resource("ledger://policy", mime_type="text/plain")
def policy() -> str:
    """What may be recorded and refunded."""
    folder = Path() if bug("unreadable") else Path(__file__).parent
    return (folder / "policy.txt").read_text(encoding="utf-8")


if __name__ == "__main__":
    server.run()

"""Creates the comment or brings it up to date, and never leaves two."""

from http import HTTPStatus
from typing import Literal

from advisor.core.errors import AdvisorError
from advisor.post.client import ATTEMPTS, Client, Refused, Unanswered
from advisor.post.forges import Comment, Forge, parse

Outcome = Literal["created", "updated", "unchanged", "replaced"]


class NotPermitted(AdvisorError):
    """The token is valid, but may not write here."""


def publish(forge: Forge, client: Client, body: str) -> Outcome:
    """`body` comes from `Forge.compose`: its first line tells it from the comments of other keys."""
    try:
        return _create_or_update(forge, client, body)
    except Refused as refusal:
        raise _with_next_step(refusal, forge) from None


def _create_or_update(forge: Forge, client: Client, body: str) -> Outcome:
    marked = _marked_like(forge, client, body)
    own_name = forge.own_name(client) if marked else None
    if own := [comment for comment in marked if comment.author == own_name]:
        newest = max(own, key=lambda comment: comment.id)
        if _says(newest, body):
            return "unchanged"
        if _send_unless_deleted(client, forge.edit_method, forge.comment_url(newest), {"body": body}):
            return "updated"
    created = _create(forge, client, body, {comment.id for comment in marked})
    if not created or created.author in (None, own_name):
        return "created"
    # A token that may not ask for its own name has just learnt it from the new comment.
    outdated = [comment for comment in marked if comment.author == created.author]
    for comment in outdated:
        client.wait(1)  # GitHub asks for a second between writes.
        _send_unless_deleted(client, "DELETE", forge.comment_url(comment))
    return "replaced" if outdated else "created"


def _create(forge: Forge, client: Client, body: str, earlier_ids: set[int]) -> Comment | None:
    """The new comment, or None when it was stored but the answer was lost."""
    attempt = 0
    while True:
        try:
            return parse(client.send_once("POST", forge.comments_url, {"body": body}), Comment)
        except Unanswered:
            attempt += 1
            client.wait(2**attempt)
            if any(new.id not in earlier_ids and _says(new, body) for new in _marked_like(forge, client, body)):
                return None
            if attempt == ATTEMPTS:
                raise


def _marked_like(forge: Forge, client: Client, body: str) -> list[Comment]:
    marker = body.partition("\n")[0]
    return [
        comment
        for page in client.pages(f"{forge.comments_url}?per_page=100")
        for comment in parse(page, list[Comment])
        if (comment.body or "").startswith(marker)
    ]


def _says(comment: Comment, body: str) -> bool:
    return (comment.body or "").replace("\r\n", "\n").rstrip() == body


def _send_unless_deleted(client: Client, method: str, url: str, payload: object = None) -> bool:
    try:
        client.send(method, url, payload)
    except Refused as refusal:
        if refusal.status != HTTPStatus.NOT_FOUND:
            raise
        return False
    return True


def _with_next_step(refusal: Refused, forge: Forge) -> AdvisorError:
    target = forge.target
    failure = f"cannot comment on {target}: {refusal}"
    match refusal.status:
        case HTTPStatus.UNAUTHORIZED:
            return AdvisorError(f"{failure} {target.token_variable} is wrong or has expired: make a new one.")
        case HTTPStatus.FORBIDDEN:
            return NotPermitted(f"{failure} {forge.permission_advice}")
        case HTTPStatus.NOT_FOUND:
            return AdvisorError(
                f"{failure} Check the number, the repository and the API address {target.api_url}. "
                f"A private repository gets the same answer when {target.token_variable} has no access to it."
            )
    return AdvisorError(f"{failure} See what was sent with --dry-run.")

"""What differs between the forges: addresses, limits, and how a token learns whose it is."""

from abc import ABC, abstractmethod
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import quote

import httpx
from pydantic import AliasChoices, AliasPath, BaseModel, Field, TypeAdapter, ValidationError

from advisor.core.errors import AdvisorError
from advisor.post.body import marker, without_quick_actions
from advisor.post.client import Client, Refused
from advisor.post.target import Target

_Answer = TypeVar("_Answer")


class Comment(BaseModel):
    id: int
    body: str | None = None
    # A deleted account leaves comments without an author.
    author: str | None = Field(
        None, validation_alias=AliasChoices(AliasPath("user", "login"), AliasPath("author", "username"))
    )


class _Account(BaseModel):
    name: str = Field(validation_alias=AliasChoices("login", "username", AliasPath("data", "viewer", "login")))


def parse(response: httpx.Response, shape: type[_Answer]) -> _Answer:
    try:
        return TypeAdapter(shape).validate_json(response.content)
    except ValidationError:
        raise AdvisorError(
            f"the answer from {response.url.host} is not that of a forge's API. "
            "Check the API address: on your own server it ends in /api/v1, /api/v3 or /api/v4."
        ) from None


class Forge(ABC):
    edit_method: str
    longest_comment: int
    permission_advice: str

    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    @abstractmethod
    def comments_url(self) -> str: ...

    @abstractmethod
    def comment_url(self, comment: Comment) -> str: ...

    def own_name(self, client: Client) -> str:
        return parse(client.send("GET", f"{self.target.api_url}/user"), _Account).name

    def compose(self, markdown: str, key: str) -> str:
        body = f"{marker(key)}\n\n{markdown}"
        if len(body) > self.longest_comment:
            raise AdvisorError(
                f"the comment has {len(body):,} characters and the limit is {self.longest_comment:,}. "
                "Shorten the file, or post it in parts with one --key each."
            )
        return body


class GitHub(Forge):
    """GitHub, GitHub Enterprise, and Gitea, which has the same API for comments."""

    edit_method = "PATCH"
    longest_comment = 65_536
    permission_advice = (
        "Pull requests from forks and from Dependabot get a read-only token. "
        "Otherwise give the job `permissions: pull-requests: write`, or a Gitea token the write:issue scope."
    )

    @property
    def comments_url(self) -> str:
        return f"{self._issues_url}/{self.target.number}/comments"

    def comment_url(self, comment: Comment) -> str:
        return f"{self._issues_url}/comments/{comment.id}"

    def own_name(self, client: Client) -> str:
        try:
            return super().own_name(client)
        except Refused as refusal:
            if refusal.status == HTTPStatus.UNAUTHORIZED:
                raise
        # A workflow's token and an app's may not read /user, but GraphQL names them.
        graphql_url = f"{self.target.api_url.removesuffix('/v3')}/graphql"
        try:
            response = client.send("POST", graphql_url, {"query": "{ viewer { login } }"})
            return _Account.model_validate_json(response.content).name
        except (Refused, ValidationError):
            return "github-actions[bot]"  # Nobody can take this name: a wrong guess edits no person's comment.

    @property
    def _issues_url(self) -> str:
        return f"{self.target.api_url}/repos/{self.target.repository}/issues"


class GitLab(Forge):
    edit_method = "PUT"
    longest_comment = 1_000_000
    permission_advice = "GITLAB_TOKEN needs the api scope and at least the Reporter role."

    @property
    def comments_url(self) -> str:
        project = quote(self.target.repository, safe="")
        return f"{self.target.api_url}/projects/{project}/merge_requests/{self.target.number}/notes"

    def comment_url(self, comment: Comment) -> str:
        return f"{self.comments_url}/{comment.id}"

    def compose(self, markdown: str, key: str) -> str:
        return super().compose(without_quick_actions(markdown), key)


def forge_of(target: Target) -> Forge:
    return GitLab(target) if target.on_gitlab else GitHub(target)

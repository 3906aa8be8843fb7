"""HTTP for one forge: the token stays on its host, and waits and retries are bounded."""

import time
from collections.abc import Callable, Iterator
from http import HTTPStatus

import httpx

from advisor.core.errors import AdvisorError
from advisor.core.text import shorten

ATTEMPTS = 4
PATIENCE_S = 300  # All the waits of one command together.
_TIMEOUT_S = 30
_MOST_REDIRECTS = 5
_MOST_PAGES = 500


class Refused(AdvisorError):
    """The forge answered, and asking again would get the same answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Unanswered(AdvisorError):
    """No answer, or a server error. The forge may have carried out the request all the same."""


class Client:
    def __init__(self, api_url: str, token: str, sleep: Callable[[float], None] = time.sleep) -> None:
        self._home = httpx.URL(api_url)
        self._token = token
        self._sleep = sleep
        self._waited_s = 0.0
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json", "User-Agent": "nsys-advisor"}
        self._http = httpx.Client(headers=headers, timeout=_TIMEOUT_S)

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, url: str, payload: object = None) -> httpx.Response:
        """For requests that do no harm when they are carried out twice."""
        for attempt in range(ATTEMPTS - 1):
            try:
                return self.send_once(method, url, payload)
            except Unanswered:
                self.wait(2**attempt)
        return self.send_once(method, url, payload)

    def send_once(self, method: str, url: str, payload: object = None) -> httpx.Response:
        """Repeats a request only after a rate limit, which tells that it was not carried out."""
        response = self._follow(method, httpx.URL(url), payload)
        for attempt in range(ATTEMPTS - 1):
            if not _is_rate_limited(response):
                break
            self.wait(_rate_limit_wait_s(response, attempt))
            response = self._follow(method, httpx.URL(url), payload)
        if response.is_success:
            return response
        answer = f"{self._home.host} answered {response.status_code}{self._reason(response)}."
        if _is_rate_limited(response):
            raise AdvisorError(f"{answer} Its rate limit still holds after {ATTEMPTS} tries. Run the job again later.")
        if response.is_server_error:
            raise Unanswered(
                f"{answer} Check the number, as Gitea answers so for an unknown pull request, or try again later."
            )
        raise Refused(response.status_code, answer)

    def pages(self, url: str) -> Iterator[httpx.Response]:
        seen = {url}
        while len(seen) <= _MOST_PAGES:
            response = self.send("GET", url)
            yield response
            if not (link := response.links.get("next")):
                return
            following = self._resolve(response, link["url"])
            if not self._is_home(following):
                # Behind a proxy a forge names its other address. The page is on the configured one too.
                following = response.url.copy_with(query=following.query)
            url = str(following)
            if url in seen:
                break
            seen.add(url)
        raise AdvisorError(f"the list of comments on {self._home.host} never ends. Check the proxy in front of it.")

    def wait(self, seconds: float) -> None:
        if self._waited_s + seconds > PATIENCE_S:
            raise AdvisorError(
                f"the rate limit of {self._home.host} asks for a wait of {seconds:.0f} s, "
                f"and advisor waits {PATIENCE_S} s in all. Run the job again later."
            )
        self._waited_s += seconds
        self._sleep(seconds)

    def quotable(self, text: str) -> str:
        """Text from the other side, fit for a log."""
        return shorten(text.replace(self._token, "***"), 300)

    def _follow(self, method: str, url: httpx.URL, payload: object) -> httpx.Response:
        # The library's own redirects would turn a POST into a GET, and send the comment on to any host.
        for _ in range(_MOST_REDIRECTS):
            try:
                response = self._http.request(method, url, json=payload)
            except httpx.RequestError as error:
                cause = self.quotable(str(error) or type(error).__name__)
                raise Unanswered(
                    f"no answer from {self._home} ({cause}). Check the API address and the network."
                ) from None
            if not response.has_redirect_location:
                return response
            url = self._resolve(response, response.headers["location"])
            if not self._is_home(url):
                elsewhere = self.quotable(f"{url.scheme}://{url.netloc.decode()}")
                raise AdvisorError(
                    f"{self._home} redirects to {elsewhere}, where the token is not sent. "
                    "If that is your forge, make it the API address."
                )
        raise AdvisorError(f"{self._home} redirects in a circle. Check the API address.")

    def _resolve(self, response: httpx.Response, link: str) -> httpx.URL:
        try:
            return response.url.join(link)
        except (httpx.InvalidURL, ValueError):
            raise AdvisorError(f"{self._home} sent a link that is no URL. Check the proxy in front of it.") from None

    def _is_home(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self._home.scheme, self._home.host, self._home.port)

    def _reason(self, response: httpx.Response) -> str:
        try:
            answer = response.json()
        except ValueError:
            return ""
        keys = ("message", "error_description", "errors") if isinstance(answer, dict) else ()
        reason = "; ".join(str(answer[key]) for key in keys if answer.get(key))
        return f" ({self.quotable(reason)})" if reason else ""


def _is_rate_limited(response: httpx.Response) -> bool:
    if response.status_code == HTTPStatus.FORBIDDEN:  # GitHub's status for both a limit and a missing permission.
        return (
            "retry-after" in response.headers
            or response.headers.get("x-ratelimit-remaining") == "0"
            or "rate limit" in response.text.lower()
        )
    return response.status_code == HTTPStatus.TOO_MANY_REQUESTS


def _rate_limit_wait_s(response: httpx.Response, attempt: int) -> float:
    retry_after, reset = response.headers.get("retry-after", ""), response.headers.get("x-ratelimit-reset", "")
    if retry_after.isdecimal():
        return max(float(retry_after), 1)
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    return 60 * 2.0**attempt

"""Calling a server's API from a command."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from app.cli.opening import read_settings
from app.errors import Refusal


class Refused(Refusal):
    def __init__(self, response: httpx2.Response) -> None:
        response.read()
        is_ours = response.headers.get("content-type") == "application/problem+json"
        super().__init__(
            response.json()["detail"] if is_ours else f"{response.url} answered with status {response.status_code}."
        )
        self.status = response.status_code


@contextmanager
def open_server() -> Iterator[httpx2.Client]:
    """A refusal ends the command with its message and no traceback."""
    if (settings := read_settings()).token is None:
        raise SystemExit("Set ASKWISE_TOKEN to a token from your account page, or from `askwise token create`.")
    headers = {"Authorization": f"Bearer {settings.token.get_secret_value().strip()}"}
    url, timeout = f"{settings.public_url}/api/v1", httpx2.Timeout(600, connect=10)
    try:
        with httpx2.Client(
            base_url=url, headers=headers, timeout=timeout, event_hooks={"response": [_check]}
        ) as server:
            yield server
    except (Refusal, OSError) as refusal:
        raise SystemExit(str(refusal)) from refusal
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise SystemExit(
            f"The server at {settings.public_url} (ASKWISE_PUBLIC_URL) cannot be reached: {error}"
        ) from error


def _check(response: httpx2.Response) -> None:
    if not response.is_success:
        raise Refused(response)

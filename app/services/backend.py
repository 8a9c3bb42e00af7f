"""What every use case is handed."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from ipaddress import IPv4Network, IPv6Network
from typing import Self
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from app.services.line import Line, Place
from app.services.mail import Mailer
from app.settings import Provider, Settings
from app.store.database import Database, Lock
from app.store.migrate import migrate


def _system_time() -> datetime:
    return datetime.now(UTC)


class Backend:
    def __init__(
        self,
        database_url: str,
        now: Callable[[], datetime] = _system_time,
        *,
        public_url: str | None = None,
        embedding_model: str | None = None,
        media_origins: Collection[str] = (),
        mailer: Mailer | None = None,
        provider: Provider | None = None,
        metrics_token: str | None = None,
        webhook_networks: Collection[IPv4Network | IPv6Network] = (),
        migrates: bool = True,
    ) -> None:
        self.database_url, self.database = database_url, Database(database_url)
        self.now, self.embedding_model, self.media_origins = now, embedding_model, media_origins
        self.public_url, self.provider, self.metrics_token = public_url, provider, metrics_token
        self.mailer, self.webhook_networks = mailer, webhook_networks
        self._lines: WeakValueDictionary[tuple[str, int], Line] = WeakValueDictionary()
        self._lines_guard = threading.Lock()
        self.handed_out: dict[int, float] = {}  # session -> when this process last gave out one of its queries
        try:
            if migrates:
                migrate(self.database)
        except BaseException:
            self.close()
            raise

    @classmethod
    def configured(cls, settings: Settings) -> Self:
        return cls(
            settings.database_url,
            public_url=settings.public_url if "public_url" in settings.model_fields_set else None,
            mailer=Mailer(settings.smtp_url, settings.mail_from, settings.public_url) if settings.smtp_url else None,
            provider=settings.provider,
            metrics_token=settings.metrics_token.get_secret_value() if settings.metrics_token else None,
            **settings.model_dump(include={"embedding_model", "media_origins", "webhook_networks"}),
        )

    @property
    def root(self) -> str:
        """The path that the server sits under, which is empty at the root of its host."""
        return urlsplit(self.public_url or "").path

    @property
    def is_busy(self) -> bool:
        """Whether a caller in this process is waiting for a decision, or for an answer to be stored."""
        with self._lines_guard:
            return any(line.is_taken for line in self._lines.values())

    @contextmanager
    def planning(self, session_id: int, place: Place | None = None) -> Iterator[Line]:
        """A session's planners take turns, so that none is overtaken for ever. No invariant rests on it."""
        with self._waiting(("planning", session_id), place := place or Place()) as line:
            is_served = place.outcome is not None
            with nullcontext() if is_served else self.database.holding(Lock.PLANNING, session_id):
                yield line

    def answering(self, session_id: int, place: Place) -> AbstractContextManager[Line]:
        """A session's answers are stored in turn anyway, so the first in line may store those behind it too."""
        return self._waiting(("answering", session_id), place)

    @contextmanager
    def _waiting(self, key: tuple[str, int], place: Place) -> Iterator[Line]:
        with self._lines_guard:
            line = self._lines.setdefault(key, Line())
        with line.waiting(place):
            yield line

    def close(self) -> None:
        self.database.close()

import smtplib
import ssl
from dataclasses import dataclass, field
from email.message import EmailMessage
from urllib.parse import unquote, urlsplit

TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Mailer:
    smtp_url: str = field(repr=False)
    sender: str
    public_url: str

    def send(self, message: EmailMessage) -> None:
        """A password is sent only over TLS."""
        url, context = urlsplit(self.smtp_url), ssl.create_default_context()
        host, is_wrapped = url.hostname or "", url.scheme == "smtps"
        if is_wrapped:
            server: smtplib.SMTP = smtplib.SMTP_SSL(host, url.port or 465, timeout=TIMEOUT_SECONDS, context=context)
        else:
            server = smtplib.SMTP(host, url.port or 25, timeout=TIMEOUT_SECONDS)
        with server:
            if url.username:
                if not is_wrapped:
                    server.starttls(context=context)
                server.login(unquote(url.username), unquote(url.password or ""))
            server.send_message(message)

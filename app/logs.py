"""The log: a JSON object on each line, with no secret and nothing of a case."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

from app.store.database import OUTAGES

REQUESTS = "app.requests"


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line: dict[str, object] = {"at": at, "level": record.levelname.lower(), "logger": record.name}
        line |= {"process": record.process, "message": record.getMessage().strip(), **getattr(record, "facts", {})}
        if record.exc_info and record.exc_info[1]:
            line["error"] = describe_error(record.exc_info[1])
        return json.dumps(line)


def describe_error(error: BaseException) -> dict[str, object]:
    """Its type and its place. Its message stays out, since that can quote a case, unless it tells of an outage."""
    said: dict[str, object] = {"type": type(error).__name__}
    if isinstance(error, OUTAGES):
        return said | {"message": str(getattr(error, "orig", error)).partition("\n")[0]}
    if isinstance(error, OSError):
        said["message"] = error.strerror
    frames = traceback.walk_tb(error.__traceback__)
    said["stack"] = [f"{frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}" for frame, line in frames]
    return said | {"cause": describe_error(error.__cause__)} if error.__cause__ else said


def start_logging(level: str) -> None:
    """Requests go to the standard output, and the rest to the standard error. Libraries log only their warnings."""
    for name, stream in ("", sys.stderr), (REQUESTS, sys.stdout):
        (handler := logging.StreamHandler(stream)).setFormatter(JsonLines())
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
    for name in "app", "uvicorn":
        logging.getLogger(name).setLevel(level.upper())
    logging.captureWarnings(True)

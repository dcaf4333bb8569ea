"""The JSON document that stores a live sender. docs/formats.md defines its fields."""

import json
import reprlib
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from pyalgotalk import _core
from pyalgotalk._io.checksum import compute_checksum
from pyalgotalk._migrations.live_sender_format_1 import migrate_sender_state
from pyalgotalk._validation.specifications import to_json, validated_dataclass
from pyalgotalk._validation.types import Count, Index, Seed
from pyalgotalk.errors import InputError
from pyalgotalk.persuasion.game import Game
from pyalgotalk.persuasion.online._bridge.posterior_table import NO_LIMIT, build_posterior_table
from pyalgotalk.persuasion.online.learners import Learner, serialize_learner

FORMAT = 3
KIND = "pyalgotalk live sender"
DEFAULT_MAX_WAITING, DEFAULT_EXPIRE_AFTER = 100_000, 1_000_000
_MAX_EXACT_INTEGER = 2**53
"""jq and JavaScript hold numbers as float64, and round larger integers."""


@validated_dataclass
class Settings:
    """The arguments of a live sender that determine its behaviour."""

    game: Game
    learner: Learner
    seed: Seed
    limit: Count | None
    max_waiting: Count
    expire_after: Count
    timeout: Count | None = None
    default_action: Index | None = None


@validated_dataclass
class LogReference:
    """The log of a stored sender. `relative_path` starts at the document's directory."""

    path: str
    relative_path: str | None
    sync: bool


class StoredSender(NamedTuple):
    """The content of a document. `state` is what the core serializes."""

    settings: Settings
    state: dict[str, Any]
    log: LogReference | None = None


def _encode_integer(text: str) -> object:
    return integer if abs(integer := int(text)) <= _MAX_EXACT_INTEGER else {"integer": text}


def _decode_document(document: dict[str, Any]) -> Any:
    """Inverts `_encode_integer`. A tool may have rewritten `1` as `1.0`, or `1e20` in full."""

    def parse_number(text: str) -> float:
        number = float(text)
        is_integer = number.is_integer() and abs(number) <= _MAX_EXACT_INTEGER and text != "-0.0"
        return int(number) if is_integer else number

    return json.loads(
        json.dumps(document),
        parse_int=parse_number,
        parse_float=parse_number,
        object_hook=lambda item: int(item["integer"]) if item.keys() == {"integer"} else item,
    )


def _compute_checksum(document: dict[str, Any]) -> str:
    """From format 3, numbers count as floats, so `1`, `1.0` and `1e0` have one checksum."""
    content = {key: value for key, value in document.items() if key != "sha256"}
    if document.get("format") != 2:
        content = json.loads(
            json.dumps(content), parse_int=float, parse_float=lambda text: float(text) or 0.0
        )
    return compute_checksum(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())


def build_document(settings: Settings, state: str, log: LogReference | None) -> dict[str, Any]:
    """Builds the document from `settings`, the core's `state`, a JSON string, and `log`."""
    document = {"kind": KIND, "format": FORMAT, "version": _core.__version__}
    document |= {
        "settings": json.loads(to_json(settings), parse_int=_encode_integer),
        "log": log and dict(vars(log)),
        "state": json.loads(state, parse_int=_encode_integer),
    }
    return document | {"sha256": _compute_checksum(document)}


def parse_document(document: Any) -> StoredSender:
    """Parses a document of format 2 or 3, or the state in a pickle of format 1."""
    if not isinstance(document, dict) or "format" not in document:
        raise InputError("it is not a stored sender")
    if document["format"] == 1 and isinstance(document.get("state"), bytes):
        return _parse_format_1(document)
    if document.get("kind") != KIND:
        raise InputError("it is not a stored sender")
    if document["format"] not in (2, FORMAT):
        raise InputError(
            f"the sender was stored in format {reprlib.repr(document['format'])} by pyalgotalk "
            f"{reprlib.repr(document.get('version'))}, and this version reads formats up to "
            f"{FORMAT}; upgrade pyalgotalk"
        )
    if document.get("sha256") != _compute_checksum(document):
        raise InputError("the stored sender is damaged or edited: its checksum does not match")
    try:
        content = document if document["format"] == 2 else _decode_document(document)
        log = LogReference(**content["log"]) if content.get("log") else None
        return StoredSender(Settings(**content["settings"]), {**content["state"]}, log)
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise InputError(f"the stored sender is damaged: {error}") from None


def validate_replaceable(path: Path) -> None:
    """Raises `InputError` if `path` is a non-empty file that is not a saved live sender."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        document = json.loads(path.read_bytes())
    except ValueError, RecursionError:
        document = None
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise InputError(
            f"path is {str(path)!r}, an existing file that is not a saved live sender; "
            "use another path, or delete the file"
        )


def _parse_format_1(document: dict[str, Any]) -> StoredSender:
    if zlib.crc32(document["state"]) != document["checksum"]:
        raise InputError("the stored sender is damaged: its checksum does not match")
    game, learner, seed = document["settings"]
    state = migrate_sender_state(
        document["state"],
        build_posterior_table(game, serialize_learner(learner, game)[0], NO_LIMIT).payoff_scale,
    )
    settings = Settings(
        game, learner, seed, len(state["posteriors"]), DEFAULT_MAX_WAITING, DEFAULT_EXPIRE_AFTER
    )
    return StoredSender(settings, state)

"""From a TOML file and flags to a checked config."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from latentia.core.config import Config, Settings
from latentia.core.errors import LatentiaError
from latentia.core.limits import SETTINGS_BYTES, require_size

T = TypeVar("T")
C = TypeVar("C", bound=Config)


def read_settings(file: Path | None, flags: Mapping[str, Any]) -> Settings:
    """What the user asked for. A flag that is None was not given."""
    return merge(_read_toml(file) if file else {}, _given(flags))


def _read_toml(file: Path) -> Settings:
    try:
        require_size(file, SETTINGS_BYTES, "settings")
        text = file.read_text("utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise LatentiaError(f"{file} could not be opened: {error.strerror}.") from error
    except UnicodeError as error:
        raise LatentiaError(f"{file} is not in UTF-8, as TOML must be. Save it so.") from error
    except (ValueError, RecursionError) as error:
        found = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1].strip()[:100] if found else ""
        raise LatentiaError(f"{file} is not TOML: {error}. {_mend(line)}".strip()) from error


def _mend(line: str) -> str:
    """For a line that TOML refuses."""
    if re.search(r"=\s*[-+]?\d+,\d", line):
        return f"Write a decimal point, and no comma, in: {line}"
    if "\\" in line:
        return f"Write paths with forward slashes in: {line}"
    if line and not re.search(r"[=\[]", line):
        return f"Start a title or remark with #: {line}"
    return line and f"Give words plain double quotes, and true and false lower case, in: {line}"


def _given(flags: Mapping[str, Any]) -> Settings:
    nested = {k: _given(v) or None if isinstance(v, dict) else v for k, v in flags.items()}
    return {key: value for key, value in nested.items() if value is not None}


def checked(config: type[C], settings: Mapping[str, Any]) -> C:
    try:
        return config(**settings)
    except ValidationError as error:
        raise _refusal(error) from error


def coerced(kind: type, value: Any) -> Any:
    """A value that is needed before the rest are checked, read as they are: "16" is 16."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError:
        return value


def merge(base: Settings, changes: Settings) -> Settings:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def _refusal(error: ValidationError) -> LatentiaError:
    # A misspelt key is the cause, where the right one is missing too.
    first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        mend = "Check its spelling" if key.islower() else "Write it in lower case"
        return LatentiaError(f"There is no setting {key}. {mend}.")
    cause = first["msg"].removeprefix("Value error, ")
    return LatentiaError(
        f"{f'The setting {key} is' if key else 'The settings are'} refused: {cause}."
    )


def checked_side(size: object) -> int:
    size = coerced(int, size)
    if not isinstance(size, int) or not 8 <= size <= 1024:
        raise LatentiaError(
            f"The size is {size}; give one side from 8 to 1024. Images are cropped to a square."
        )
    return size


def find_preset(presets: Mapping[str, T], name: object) -> T:
    if not isinstance(name, str) or name not in presets:
        raise LatentiaError(f"There is no preset {name!r}; choose one of {', '.join(presets)}.")
    return presets[name]

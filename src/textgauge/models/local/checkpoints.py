"""From a hub name or a folder to one exact version of a model. None of this needs torch, so errors come quickly."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from textgauge.data.json_text import load_json
from textgauge.errors import InputError, ModelError, import_extra

CONFIG = "config.json"

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_FOLDER_REVISION = "sha256:"
# Weights, settings, vocabularies and code. Notes, results and a trainer's state decide no score.
_DECISIVE = re.compile(
    r".*\.(safetensors|model|py|jinja)|pytorch_model.*\.bin|config\.json|merges\.txt|bpe\.codes"
    r"|(tokenizer|vocab|special_tokens|added_tokens).*"
)
_USE_A_FOLDER = "give the path of a folder that holds the model."


@dataclass(frozen=True)
class Checkpoint:
    """A model by its hub name and commit, or by its folder and a digest of the files there."""

    name: str
    revision: str
    config: Mapping[str, Any] = field(compare=False, repr=False)  # its config.json
    folder: Path = field(compare=False, repr=False)  # for a hub model, what has been downloaded of it

    @property
    def is_folder(self) -> bool:
        return self.revision.startswith(_FOLDER_REVISION)

    @property
    def place(self) -> str:
        return _place(self.name)


def resolve(name: str, revision: str | None = None) -> Checkpoint:
    """The version of a model that `name` and `revision` (a commit, a branch or a tag) mean now.

    Without a revision, a model that was downloaded before is used as it is, and the hub is not asked.
    """
    name = name.removeprefix("hf:")  # as a local model is named wherever a hosted one could stand
    path = Path(name).expanduser()
    if name and path.is_dir():
        return _in_folder(name, path, revision)
    if path.is_file():
        raise InputError("this is a file.", place=_place(name), fix=f"give the folder that holds {CONFIG}.")
    if not _HUB_NAME.fullmatch(name) or (revision or "").startswith(_FOLDER_REVISION):
        fix = f"{_USE_A_FOLDER[:-1]}, or a hub name such as distilbert/distilgpt2."
        raise InputError("there is no such folder.", place=_place(name), fix=fix)
    config = Path(_cached_config(name, revision) or _download_config(name, revision))
    commit = config.parent.name  # the cache files each commit by itself
    return Checkpoint(name, commit, _read_config(config), config.parent)


def is_cached(checkpoint: Checkpoint, filename: str) -> bool:
    """Whether the cache has this file of a hub model, or knows that there is none."""
    return _hub().try_to_load_from_cache(checkpoint.name, filename, revision=checkpoint.revision) is not None


def model_file(checkpoint: Checkpoint, name: str) -> Path | None:
    """One of a model's files, downloaded if need be. None if the model has no such file."""
    if ".." in Path(name).parts or Path(name).is_absolute():
        raise ModelError(f'its settings name "{name}", outside its folder.', place=checkpoint.place, fix="mend them.")
    if checkpoint.is_folder or is_cached(checkpoint, name):
        return path if (path := checkpoint.folder / name).is_file() else None
    check_hub(checkpoint.name, checkpoint.revision)
    try:
        return Path(_hub().hf_hub_download(checkpoint.name, name, revision=checkpoint.revision))
    except Exception as error:
        if getattr(getattr(error, "response", None), "status_code", None) == 404:
            return None
        raise _hub_failure(checkpoint.name, checkpoint.revision, error) from error


def check_hub(name: str, revision: str | None) -> None:
    """Ask the hub for a model once. A download would retry for minutes before it gave up."""
    hub = _hub()
    try:
        url = hub.hf_hub_url(name, CONFIG, revision=revision)
        hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
    except Exception as error:  # the client's own exceptions differ from version to version
        raise _hub_failure(name, revision, error) from error


def _hub() -> Any:
    hub = import_extra("huggingface_hub", "neural", "a local model")
    for part in ("constants", "errors"):
        import_extra(f"huggingface_hub.{part}", "neural", "a local model")
    return hub


def _place(name: str) -> str:
    return f'model "{name}"'


def _cached_config(name: str, revision: str | None) -> str | None:
    if revision is not None and not re.fullmatch("[0-9a-f]{40}", revision):
        return None  # a branch moves, so naming one means asking where it is now
    try:
        found = _hub().try_to_load_from_cache(name, CONFIG, revision=revision)
    except ValueError:  # not a valid name, as the hub will say
        return None
    return found if isinstance(found, str) else None


def _download_config(name: str, revision: str | None) -> str:
    check_hub(name, revision)
    try:
        return str(_hub().hf_hub_download(name, CONFIG, revision=revision))
    except Exception as error:
        raise _hub_failure(name, revision, error) from error


def _hub_failure(name: str, revision: str | None, error: Exception) -> ModelError:
    errors = _hub().errors
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        cause, fix = "this model is gated.", "accept its terms on its hub page, then set HF_TOKEN."
    elif isinstance(error, errors.RevisionNotFoundError):
        cause, fix = f'the hub has no revision "{revision}" of it.', "give a whole commit hash, a branch or a tag."
    elif status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
        which = f' at revision "{revision}"' if revision else ""
        cause = f"there is no such folder, and the hub serves no transformers model of this name{which}."
        fix = "check the spelling (ORG/NAME); for a private model, set HF_TOKEN."
    elif isinstance(error, errors.OfflineModeIsEnabled):
        cause, fix = "it has not been downloaded, and HF_HUB_OFFLINE is set.", f"unset it, or {_USE_A_FOLDER}"
    else:
        cause = f"it has not been downloaded, and the hub cannot be reached ({first_line(error)})."
        fix = f"check the network, or {_USE_A_FOLDER}"
    return ModelError(cause, place=_place(name), fix=fix)


def first_line(error: BaseException) -> str:
    """Another library's message, short enough to quote."""
    return str(error).strip().partition("\n")[0].rstrip(".")[:300] or type(error).__name__


def _in_folder(name: str, folder: Path, revision: str | None) -> Checkpoint:
    if not (folder / CONFIG).is_file():
        fix = "give the folder that save_pretrained() wrote the model and its tokeniser to."
        raise InputError(f"this folder has no {CONFIG}.", place=_place(name), fix=fix)
    try:
        files = sorted(path for path in folder.resolve().iterdir() if _DECISIVE.fullmatch(path.name) and path.is_file())
        actual = _digest(tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in files))
    except OSError as error:
        raise InputError(f"it cannot be read: {error}.", place=_place(name), fix="check its permissions.") from None
    if revision not in (None, actual):
        raise InputError(
            f"the files in this folder have revision {actual}, not {revision}.",
            place=_place(name),
            fix="restore the files that gave the earlier score, or leave out revision= to use these.",
        )
    return Checkpoint(name, actual, _read_config(folder / CONFIG), folder)


@lru_cache(maxsize=32)
def _digest(files: tuple[tuple[Path, int, int], ...]) -> str:
    """Sizes and times are here only so that a changed file is read again."""
    digest = hashlib.sha256()
    for path, _, _ in files:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return _FOLDER_REVISION + digest.hexdigest()[:16]


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = load_json(path.read_bytes())
    except ValueError:
        config = None
    if not isinstance(config, dict):
        raise ModelError("this is not a JSON object.", place=str(path), fix="save or download the model again.")
    return config

"""The file: a zip of .npy arrays, one of which holds a JSON header. Nothing is pickled."""

import io
import json
import os
import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from gdlearn.estimators.base import Estimator, check_model
from gdlearn.storage.model import pack, unpack
from gdlearn.support.types import Array

VERSION = 1
MAX_BYTES = 2**32  # above what the largest model that can be trained takes


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, with its trace and all that it needs to go on, to an .npz file.

    The file is named exactly `path`. It appears whole or not at all.
    """
    arrays: dict[str, Any] = {}
    header = {"format": "gdlearn", "version": VERSION, **pack(check_model(model), arrays)}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: its folder does not exist.")
    draft = target.with_name(f".gdlearn-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. No code from the file is run."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, os.fstat(file.fileno()).st_size)
        except _Refusal as refusal:
            raise ValueError(f"Cannot load {path}: {refusal}") from None
        except Exception as error:  # zipfile, NumPy and json each have many words for damage
            raise ValueError(
                f"Cannot load {path}: it is damaged, or is not a gdlearn model "
                f"({type(error).__name__}: {error!s:.200})."
            ) from error


class _Refusal(Exception):
    """The file is readable, and is not for us."""


def _read(archive: zipfile.ZipFile, file_size: int) -> Estimator:
    def array(name: str) -> Array:
        # Reading the member to its end is what makes zipfile verify its checksum.
        content: Array = np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
        return content

    size = sum(member.file_size for member in archive.infolist())
    if size > (limit := min(MAX_BYTES, 2**26 + 100 * file_size)):
        raise _Refusal(
            f"it is too large: it unpacks to {size:,} bytes, and the limit is {limit:,}."
        )
    has_header = "header.npy" in archive.namelist()
    header = json.loads(array("header").tobytes()) if has_header else None
    if not isinstance(header, dict) or header.get("format") != "gdlearn":
        raise _Refusal("it is not a gdlearn model. Only files written by gdlearn.save can be read.")
    if header["version"] > VERSION:
        raise _Refusal(
            f"it has format version {header['version']}, from a newer gdlearn. This one reads "
            f"versions up to {VERSION}. Upgrade gdlearn."
        )
    return unpack(header, array)

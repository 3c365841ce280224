"""The file: a zip of .npy arrays, one of which holds a JSON header. Nothing is pickled."""

import errno
import io
import json
import os
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from gdlearn.estimators import record
from gdlearn.estimators.base import Estimator, check_model
from gdlearn.estimators.linear import LinearRegression, LogisticRegression
from gdlearn.estimators.mlp import MLPClassifier, MLPRegressor
from gdlearn.storage import version_1
from gdlearn.storage.values import decode, encode
from gdlearn.support.types import Array

MODELS: dict[str, Any] = {
    cls.__name__: cls for cls in (LinearRegression, LogisticRegression, MLPRegressor, MLPClassifier)
}
MAX_BYTES = 2**32  # above what the largest model that can be trained takes


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, with its trace and all that it needs to go on, to an .npz file.

    The file is named exactly `path`. It appears whole or not at all.
    """
    arrays, target = _arrays(check_model(model)), Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: its folder does not exist.")
    draft = target.with_name(f".gdlearn-{os.urandom(8).hex()}.tmp")
    try:
        # A rename asks only the folder for leave, so the file itself has to be asked first.
        if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
            raise PermissionError(errno.EACCES, "The file is read-only")
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:  # name the user's path, not the draft's
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _arrays(model: Estimator) -> dict[str, Any]:
    """The file's arrays. One of them is the header, which holds all else as JSON."""
    name, packed = type(model).__name__, record.pack(model._fitted)
    if MODELS.get(name) is not type(model):
        raise TypeError(f"Cannot save your own class {name}: a file holds no code. Use pickle.")
    arrays: dict[str, Any] = packed["arrays"]
    header = {"format": "gdlearn", "version": record.VERSION, "model": name, "run": packed["run"]}
    for part, values in (("keywords", model.get_params(deep=False)), ("fitted", packed["fitted"])):
        header[part] = {key: encode(key, value, arrays) for key, value in values.items()}
    return arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}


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
    if header["version"] > record.VERSION:
        raise _Refusal(record.too_new(header["version"]))
    arrays = {Path(name).stem: array(Path(name).stem) for name in archive.namelist()}
    keywords, fitted = (
        {key: decode(value, arrays) for key, value in header[part].items()}
        for part in ("keywords", "fitted")
    )
    model: Estimator = MODELS[header["model"]](**keywords)
    saved = header | {"fitted": fitted, "arrays": arrays}
    if header["version"] == 1:
        version_1.migrate(model, saved)
    else:
        model._fit = record.unpack(saved)
    _check_whole(model)
    return model


def _check_whole(model: Estimator) -> None:
    """Parts that do not fit together raise an error here, which `load` calls damage."""
    fit = model._fitted
    if (fit.schema.classes is None) != (model._kind == "regressor"):
        raise ValueError("the classes do not fit the model")
    if not np.isfinite([fit.trace.theta, fit.state.theta]).all():
        raise ValueError("the weights are not finite")
    for name, empty in fit.optimizer.start(fit.state.theta).items():
        if empty.size and fit.state.memory[name].shape != empty.shape:
            raise ValueError(f"the optimizer's {name} does not fit the weights")

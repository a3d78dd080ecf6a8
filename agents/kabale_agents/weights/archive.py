"""A `.npz` of plain arrays, with a JSON record inside.

Nothing in it is pickled, so loading somebody else's file runs no code.
"""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from kabale_env.jit import Array
from kabale_env.support.files import replacing

FORMAT = 1
_LARGEST_FILE = 1 << 30  # unpacked


def save_arrays(
    path: Path, record: dict[str, Any], arrays: dict[str, Any], compress: bool = False
) -> None:
    save = np.savez_compressed if compress else np.savez
    with replacing(path, "wb") as file:
        save(file, about=json.dumps({"format": FORMAT, **record}), **arrays)


def load_arrays(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _LARGEST_FILE:
                raise ValueError("it unpacks to over 1 GB")
        with np.load(path, allow_pickle=False) as file:
            arrays = {name: np.asarray(file[name]) for name in file.files}
        record = json.loads(str(arrays.pop("about")))
        version = record.pop("format")
    except (OSError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged or not from kabale train: {error}") from None
    if version != FORMAT:
        raise ValueError(f"{path} has format {version!r}; this kabale reads format {FORMAT}")
    return record, arrays

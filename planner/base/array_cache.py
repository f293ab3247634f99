"""Large arrays kept on disk and mapped into memory. They are used only if they are whole, and saved under their key."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.base.files import naming, replacing, write_text

MOST_ENTRIES = 8
_BLOCK_WORDS = 1 << 10


def cache_folder() -> Path:
    user_wide = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("PLANNER_CACHE_DIR") or Path(user_wide, "octile-planner"), "prepared")


def has_any(kind: str) -> bool:
    """A quick test, which spares working out a key."""
    with suppress(OSError):
        return any(name.startswith(f"{kind}-") for name in os.listdir(cache_folder()))
    return False


def load(kind: str, key: str) -> list[NDArray[Any]] | None:
    """Writing to these arrays changes only this process's memory."""
    folder = cache_folder() / f"{kind}-{key}"
    try:
        count, checksum = (folder / "checksum").read_text().split()
        arrays = [np.asarray(np.load(folder / f"{index}.npy", mmap_mode="c")) for index in range(int(count))]
        if _checksum(key, arrays) != checksum:
            return None
    except Exception:  # a damaged header can raise nearly anything
        return None
    with suppress(OSError):
        os.utime(folder)
    return arrays


def save(kind: str, key: str, arrays: Sequence[NDArray[Any]]) -> Path:
    """Raises an InputError if it cannot. Of the other entries, those last used longest ago go."""
    folder = cache_folder() / f"{kind}-{key}"
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for index, array in enumerate(arrays):
        with replacing(folder / f"{index}.npy") as draft, draft.open("wb") as file:
            np.save(file, array)
    write_text(folder / "checksum", f"{len(arrays)} {_checksum(key, arrays)}")
    with suppress(OSError):  # another process may be removing them too
        for old in sorted(folder.parent.glob("*-*"), key=os.path.getmtime)[:-MOST_ENTRIES]:
            shutil.rmtree(old)
    return folder


def _checksum(key: str, arrays: Sequence[NDArray[Any]]) -> str:
    """A hash of each block's sum. Hashing every byte would take ten times as long."""
    digest = hashlib.sha256(repr([key, *((each.dtype.str, each.shape, each.strides) for each in arrays)]).encode())
    for array in arrays:
        data = array.reshape(-1).view(np.uint8)
        whole = len(data) - len(data) % (8 * _BLOCK_WORDS)
        digest.update(data[:whole].view(np.uint64).reshape(-1, _BLOCK_WORDS).sum(axis=1).tobytes())
        digest.update(data[whole:].tobytes())
    return digest.hexdigest()

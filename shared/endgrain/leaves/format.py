"""The leaf model file: safetensors arrays, one of which is a JSON manifest. Reading it runs no code."""

import hashlib
import json
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from endgrain.basics.arrays import Array
from endgrain.basics.errors import EndgrainError

FORMAT = 4
"""Raised whenever the features or the scores change, since stored ones then mean something else."""
READ = (3, FORMAT)


def pack(manifest: dict[str, Any], arrays: dict[str, Array]) -> bytes:
    contents = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    contents["manifest"] = np.frombuffer(json.dumps({"format": FORMAT} | manifest).encode(), np.uint8)
    return save(contents | {"checksum": np.frombuffer(_checksum(contents), np.uint8)})


def unpack(data: bytes) -> tuple[dict[str, Any], dict[str, Array]]:
    """The manifest, with the content's hash as its `version`, and the other arrays."""
    try:
        arrays = load(data)
        checksum = arrays.pop("checksum").tobytes()
    except (SafetensorError, KeyError) as error:
        raise EndgrainError("The file is not a leaf model, or it is cut short.") from error
    if checksum != _checksum(arrays):
        raise EndgrainError("The leaf model is damaged: its checksum does not match.")
    manifest = json.loads(arrays.pop("manifest").tobytes())
    if manifest["format"] not in READ:
        raise EndgrainError(
            f"The leaf model has format {manifest['format']}, and this version reads {READ[0]} to {FORMAT}. "
            "Make it again with `endgrain leaf train`."
        )
    return manifest | {"version": checksum.hex()[:12]}, arrays


def describe_model(data: bytes) -> dict[str, Any]:
    manifest, _ = unpack(data)
    facts = {name: manifest[name] for name in ("version", "species", "backbone", "gate", "report")}
    return facts | {"photos": len(manifest["names"])}


def looks_like_model(data: bytes) -> bool:
    """True also of a model that is cut short, or of another format version."""
    return data[8:10] == b'{"' and b'"manifest":' in data[: 8 + int.from_bytes(data[:8], "little")]


def _checksum(arrays: dict[str, Array]) -> bytes:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.digest()

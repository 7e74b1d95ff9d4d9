"""Where a dataset's file is: the user's path, or a named dataset that is fetched on first use."""

import hashlib
import os
from pathlib import Path

import pandas as pd

from forecaster.data.options import DatasetOptions
from forecaster.errors import InputError

type Source = Path | pd.DataFrame


def locate(options: DatasetOptions) -> Path:
    if options.path is not None:
        return Path(options.path).expanduser()
    if options.url is None:
        raise InputError(f"The dataset {options.name!r} has no file. Set dataset.path=FILE.")
    import pooch

    folder = Path(os.environ.get("FORECAST_DATA_DIR") or pooch.os_cache("forecaster")).expanduser()
    name = options.url.rsplit("/", 1)[-1]
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(options.url, options.sha256, fname=name, path=folder))
    except ValueError:
        raise InputError(
            f"{options.url} does not have the expected checksum. Use your own copy: dataset.path=FILE."
        ) from None
    except OSError as error:
        raise InputError(
            f"Could not fetch {options.url} ({type(error).__name__}), and {folder} has no intact {name}. "
            "Put the file in a folder and set FORECAST_DATA_DIR to that folder."
        ) from None


def checksum(*sources: Source | None) -> str:
    """The SHA-256 of the sources' content, one after the other."""
    digest = hashlib.sha256()
    for source in sources:
        if isinstance(source, pd.DataFrame):
            digest.update(repr(list(source.columns)).encode())
            hashable = source.apply(lambda column: column.astype(str) if column.dtype == object else column)
            digest.update(pd.util.hash_pandas_object(hashable).to_numpy().tobytes())
        elif source is not None:
            with source.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()

"""The data of a run."""

from pathlib import Path

from forecaster.data.layout import Layout
from forecaster.data.load import load, load_like
from forecaster.data.options import DatasetOptions
from forecaster.data.timeline import Timeline

LAYOUT = "layout.json"  # a refit's folder holds how the first run read its file


def read_source(options: DatasetOptions, folder: Path) -> Timeline:
    if not (folder / LAYOUT).exists() or not options.path:
        return load(options)
    future = Path(options.future_path) if options.future_path else None
    return load_like(Layout.model_validate_json((folder / LAYOUT).read_bytes()), Path(options.path), future)

"""The data of a run."""

from pathlib import Path

from forecaster.data.layout import Layout
from forecaster.data.load import load, load_like
from forecaster.data.options import DatasetOptions
from forecaster.data.timeline import Timeline
from forecaster.runs.folder import Folder

LAYOUT = "layout.json"  # a refit's folder holds how the first run read its file
FRAME = "dataframe.parquet"  # a DataFrame is kept in the run folder, so that the run can be resumed and repeated


def read_source(options: DatasetOptions, folder: Path) -> Timeline:
    if options.path and Path(options.path).name == FRAME and not Path(options.path).exists():
        options = options.model_copy(update={"path": str(folder / FRAME)})  # the run has moved, and its data with it
    if not (folder / LAYOUT).exists() or not options.path:
        return load(options)
    layout = Folder(folder).read(LAYOUT, lambda path: Layout.model_validate_json(path.read_bytes()))
    future = Path(options.future_path) if options.future_path else None
    return load_like(layout.model_copy(update={"options": options}), Path(options.path), future)

"""The look of every figure, and saving it for print (PDF, and PNG at 300 dpi) and for the page."""

import base64
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import matplotlib
import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from forecaster.files import atomic

log = logging.getLogger(__name__)

NARROW, WIDE = 3.5, 7.2  # inches: one column of a journal page, and both
INK, GREY, PALE = "#222222", "#7a7a7a", "#c4c4c4"
# Okabe and Ito's colours, which stay distinct for colour-blind readers. Line styles do the same in grey print.
BLUE, RED, GREEN, ORANGE, PINK, SKY = PALETTE = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9")
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)))

LATIN_FONTS = ("Arial", "Liberation Sans")
CHINESE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC", "Microsoft YaHei", "SimHei"),
    *("PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"),
)
STYLE = {
    "text.parse_math": False,  # a column may be called $x$
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.offset_threshold": 7,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0.1,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("labelsize", 8), ("major.width", 0.6))},
}


class Gallery:
    """The figures of one page. `images` maps the name of each one drawn so far to a data URL."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.images: dict[str, str] = {}

    @contextmanager
    def figure(self, name: str, width: float, height: float, synthetic: bool) -> Iterator[Figure]:
        # The user's matplotlibrc is set aside: it could send every label through TeX.
        with matplotlib.style.context(["default", STYLE, {"font.family": _fonts()}]):
            figure = Figure(figsize=(width, height), dpi=300, layout="constrained")
            yield figure
            if synthetic:
                figure.supxlabel("Synthetic data", x=0.99, ha="right", size=7, color=GREY, style="italic")
            with warnings.catch_warnings(record=True, action="always") as caught:
                self._save(figure, name)
        if any("missing from" in str(warning.message) for warning in caught):
            _mention_missing_font()

    def _save(self, figure: Figure, name: str) -> None:
        with atomic(self.folder / f"{name}.png") as scratch:
            figure.savefig(scratch, pil_kwargs={"compress_level": 3})
            self.images[name] = "data:image/png;base64," + base64.b64encode(scratch.read_bytes()).decode()
        figure.set_layout_engine(None)  # the layout is done
        # Publishers ask for TrueType, but cutting a subset out of a Chinese font takes longer than the whole figure.
        chinese = any(max(text.get_text(), default="") >= "\u2e80" for text in figure.findobj(Text))
        with (
            matplotlib.rc_context({"pdf.fonttype": 3 if chinese else 42}),
            atomic(self.folder / f"{name}.pdf") as scratch,
        ):
            figure.savefig(scratch, metadata={"CreationDate": None})


def legend_above(figure: Figure, columns: int) -> None:
    """Outside the plot, where it cannot hide data."""
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=columns)


@cache
def _fonts() -> list[str]:
    """Each character is drawn with the first of these that has it."""
    installed = {font.name for font in fontManager.ttflist}
    latin, chinese = ([name for name in names if name in installed][:1] for names in (LATIN_FONTS, CHINESE_FONTS))
    return [*latin, "DejaVu Sans", *chinese]


@cache  # said once
def _mention_missing_font() -> None:
    log.warning(
        "Some names have characters that no installed font can draw, so the figures show boxes. "
        "For Chinese, install Noto Sans CJK and delete %s.",
        matplotlib.get_cachedir(),
    )

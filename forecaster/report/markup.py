"""Rendering a page. Every value is escaped, and styles, script and images are inlined so that it works offline."""

from pathlib import Path
from typing import Any

import jinja2

from forecaster.data.names import counted
from forecaster.files import write_text
from forecaster.report import wording


def write_page(path: Path, template: str, **content: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("forecaster.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["counted"] = counted
    write_text(path, environment.get_template(template).render(say=wording, **content))

"""Templates, and the filters that they use."""

import asyncio
import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from foldwise.client.layout import NUMBER_COLUMNS, number
from foldwise_service.dashboard.charts import image_url
from foldwise_service.dashboard.charts.view import line_name

STATIC = Path(__file__).with_name("static")
KINDS = {
    "cross_validation": ("Cross-validation", "How will it do on new rows?"),
    "decomposition": ("Bias and variance", "Why does it err?"),
    "learning_curve": ("Learning curve", "Would more rows help?"),
    "selection": ("Selection", "Which is best, and its honest score?"),
    "predictions": ("Logged predictions", "How good are these columns?"),
    "bootstrap": ("Bootstrap", "How optimistic is the training score?"),
    "permutation_test": ("Permutation test", "Is there any signal?"),
}

# One thread, as matplotlib needs. A long report so never holds up the API's threads either.
_ARTIST = ThreadPoolExecutor(1, "charts")


def render(template: str, **context: Any) -> str:
    return _TEMPLATES.get_template(template).render(context)


async def with_charts(work: Callable[[], str]) -> str:
    """Run anything that renders a chart."""
    return await asyncio.get_running_loop().run_in_executor(_ARTIST, work)


def _prose(text: str) -> Markup:
    """Messages set field names in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(KINDS=KINDS, NUMBER_COLUMNS=NUMBER_COLUMNS, VERSION=version("foldwise"))
_TEMPLATES.filters.update(
    prose=_prose,
    moment=_moment,
    line_name=line_name,
    figure=number,
    image_url=image_url,
    thousands="{:,}".format,
    json=lambda value, indent=None: json.dumps(value, indent=indent, ensure_ascii=False),
)

"""Reports as single HTML files, with no script and nothing to fetch."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import plural


def write_page(path: Path, template: str, **values: Any) -> None:
    """Every value is escaped, so what a model wrote stays text."""
    pages = Environment(
        loader=PackageLoader("greenroom", "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    try:
        path.write_text(pages.get_template(template).render(plural=plural, **values), "utf-8", "replace")
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from None

"""Fills the templates. They run in a sandbox, and everything that they print is escaped."""

import base64
import re
import traceback
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape
from pydantic import BaseModel

from cmx_report import metrics, text
from cmx_report.errors import Error
from cmx_report.render import view
from cmx_report.render.decision import slice_name
from cmx_report.render.report import Report
from cmx_report.render.seal import digest

_CONFIG_KEY = re.compile(r"`(where|tune_on|candidate|priorities|positive|positive_when)`")


def built_in_templates() -> Path:
    return Path(str(resources.files("cmx_report.templates")))


@cache
def built_in_layout() -> str:
    """A digest of all that turns a result into pages. Where two are equal, the same result gives the same words."""
    package = Path(__file__).parents[1]
    sources = [*package.glob("render/*.py"), package / "text.py", package / "metrics.py", package / "result.py"]
    templates = [*built_in_templates().rglob("*.j2"), *built_in_templates().glob("*.css")]
    ordered = sorted([*sources, *templates], key=lambda path: path.name)
    return digest("".join(path.read_text("utf-8") for path in ordered).encode())


class _Sandbox(ImmutableSandboxedEnvironment):
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # A result can write files, and pydantic's own methods can read them.
        if isinstance(obj, BaseModel) and (attr == "write" or hasattr(BaseModel, attr)):
            return False
        return super().is_safe_attribute(obj, attr, value)


@cache
def _font(name: str) -> str:
    return "data:font/woff2;base64," + base64.b64encode((built_in_templates() / "fonts" / name).read_bytes()).decode()


def _prose(sentence: str) -> Markup:
    """Messages mark a config key with backticks, which suits a terminal and not a page."""
    return Markup(_CONFIG_KEY.sub(r"<code>\1</code>", str(escape(sentence))))


def _environment(theme: Path | None) -> jinja2.Environment:
    if theme is not None and not theme.is_dir():
        raise Error(f"report.templates: there is no folder {theme}.")
    built_in = jinja2.FileSystemLoader(built_in_templates())
    own = [jinja2.FileSystemLoader(theme, encoding="utf-8-sig")] if theme else []
    environment = _Sandbox(
        loader=jinja2.ChoiceLoader([jinja2.PrefixLoader({"builtin": built_in}), *own, built_in]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: "" if value is None else value,
    )
    environment.filters.update(
        percent=text.percent, number=text.number, cases=text.count, exact=text.exact, p_value=text.p_value,
        counted=text.counted, listed=text.listed, capital=text.capital, level=text.level, slice_name=slice_name,
        prose=_prose,
    )  # fmt: skip
    environment.globals.update(
        metric=metrics.lookup, short_rule=view.short_rule, span=view.span, change=view.change, ruler=view.Ruler.around,
        fonts={400: _font("Inter-Regular.woff2"), 600: _font("Inter-SemiBold.woff2")},
    )  # fmt: skip
    return environment


class Pages:
    def __init__(self, report: Report, theme: Path | None) -> None:
        self.report, self._environment = report, _environment(theme)
        self.is_themed = theme is not None

    def html(self, medium: str, page_one_scale: float = 1, only_page_one: bool = False) -> str:
        report = self.report
        sections = report.sections(medium, self.is_themed)
        try:
            template = self._environment.get_template("base.html.j2")
            return template.render(
                result=report.result,
                medium=medium,
                sections=sections,
                view=report,
                scale=page_one_scale,
                only_page_one=only_page_one,
            )
        except jinja2.TemplateNotFound as error:
            raise Error(f"there is no template {error.name}. Add it under `report.templates`.") from None
        except jinja2.TemplateSyntaxError as error:
            raise Error(f"{error.filename}, line {error.lineno}: {error.message}") from None
        except jinja2.TemplateError as error:
            frames = [
                frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.endswith(".py")
            ]
            raise Error(f"{frames[-1].filename}, line {frames[-1].lineno}: {error}" if frames else str(error)) from None

    def framed(self) -> str:
        """For a notebook, whose own styles the report's must not touch."""
        frame = 'title="Model review" sandbox="allow-scripts" style="width:100%;height:860px;border:0"'
        return f'<iframe {frame} srcdoc="{escape(self.html("html"))}"></iframe>'

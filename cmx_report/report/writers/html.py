"""This module fills the templates. They run in a sandbox, and everything that they print is escaped."""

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

from cmx_report import metrics
from cmx_report.report.charts.base import all_shortened
from cmx_report.report.charts.ruler import Ruler
from cmx_report.report.report import Report
from cmx_report.report.wording.numbers import change, span
from cmx_report.report.wording.terms import slice_name
from cmx_report.result import Result
from cmx_report.support import text
from cmx_report.support.errors import Error

# Only these are set apart, so that a user's own backticks stay as they were typed.
_CONFIG_KEYS = (
    "where", "tune_on", "candidate", "priorities", "positive", "positive_when", "map", "max", "gates", "require",
    "review_rate", "pool_below", "min_cases", "score", "prediction", "prediction_score", "extract", "planned_cases",
    "period", r"planned_cases: \d+",
)  # fmt: skip
_MARKED = re.compile(rf"“([^“”]*)”|`({'|'.join(_CONFIG_KEYS)})`")


class _Sandbox(ImmutableSandboxedEnvironment):
    """This Jinja environment keeps templates from calling the methods that read or write files."""

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # A result can write files and read the data. So can the figures, frames and arrays that it gives, and pydantic.
        if isinstance(obj, BaseModel) and hasattr(BaseModel, attr):
            return False
        if isinstance(obj, Result) and attr in ("write", "cases", "plot", "table", "to_frame", "predict", "decide"):
            return False
        return super().is_safe_attribute(obj, attr, value)


def built_in_templates() -> Path:
    """Gives the folder of the templates, styles and fonts that come with the package."""
    return Path(str(resources.files("cmx_report.templates")))


@cache
def _font(name: str) -> str:
    return "data:font/woff2;base64," + base64.b64encode((built_in_templates() / "fonts" / name).read_bytes()).decode()


def _prose(sentence: str) -> Markup:
    """Sets in faces of their own the user's names, which a sentence quotes, and the config keys in backticks."""

    def marked(found: re.Match[str]) -> str:
        return f"<code>{found[2]}</code>" if found[2] else f'<bdi class="name">{found[1]}</bdi>'

    return Markup(_MARKED.sub(marked, str(escape(sentence))))


def environment_for(theme: Path | None) -> jinja2.Environment:
    """Gives the Jinja environment. A theme gets a new one each time, since its files may have changed."""
    return _built_in_environment() if theme is None else _environment(theme)


@cache
def _built_in_environment() -> jinja2.Environment:
    return _environment(None)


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
        # A template is drawn once or twice, so folding its constants costs more than it saves.
        optimized=False,
        finalize=lambda value: "" if value is None else value,
    )
    environment.filters.update(
        percent=text.percent, number=text.number, cases=text.count, exact=text.exact, p_value=text.p_value,
        counted=text.counted, listed=text.listed, capital=text.capital, level=text.level, slice_name=slice_name,
        prose=_prose, all_shortened=all_shortened, typed=text.typed,
    )  # fmt: skip
    environment.globals.update(
        metric=metrics.lookup, span=span, change=change, ruler=Ruler.around,
        fonts={400: _font("Inter-Regular.woff2"), 600: _font("Inter-SemiBold.woff2")},
    )  # fmt: skip
    return environment


class Pages:
    """This joins a report to the templates that draw it."""

    def __init__(self, report: Report, theme: Path | None) -> None:
        self.report, self._environment = report, environment_for(theme)
        self.is_themed = theme is not None

    def html(
        self,
        medium: str,
        page_one_scale: float = 1,
        only_page_one: bool = False,
        runs_on: bool = False,
        links_to_cases: bool = True,
    ) -> str:
        """Renders the report as HTML for a medium, which is "html" for a browser or "pdf" for WeasyPrint."""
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
                runs_on=runs_on,
                links_to_cases=links_to_cases,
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
        """Wraps the report in an iframe, so that its styles leave those of a notebook alone."""
        frame = 'title="Model review" sandbox="allow-scripts" style="width:100%;height:860px;border:0"'
        page = self.html("html", links_to_cases=False)
        page += self._environment.get_template("builtin/framed.html.j2").render()
        return f'<iframe {frame} srcdoc="{escape(page)}"></iframe>'

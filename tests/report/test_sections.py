"""The three lists of built-in sections agree: the classes, the config's names and the templates."""

from cmx_report.config.schema import SECTIONS
from cmx_report.report.sections import BUILT_IN
from cmx_report.report.sections.base import Section
from cmx_report.report.writers.html import built_in_templates


def test_the_classes_are_page_one_and_then_the_sections_of_the_config():
    assert list(BUILT_IN) == ["decision", *SECTIONS]
    assert set(BUILT_IN.values()) == set(Section.__subclasses__())


def test_every_section_has_a_template_and_every_template_a_section():
    templates = {path.name for path in (built_in_templates() / "sections").iterdir()}
    assert templates == {f"{name}.html.j2" for name in BUILT_IN}

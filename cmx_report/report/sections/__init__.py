"""This package has the sections of the report.

Each has a class here, a template, and its sentences in `wording.sections`.
"""

from typing import Any

from cmx_report.report.sections.base import Section
from cmx_report.report.sections.curves import CurvesSection
from cmx_report.report.sections.data import DataSection
from cmx_report.report.sections.decision import DecisionSection
from cmx_report.report.sections.drift import DriftSection
from cmx_report.report.sections.every_metric import EveryMetricSection
from cmx_report.report.sections.explorer import ExplorerSection
from cmx_report.report.sections.gains import GainsSection
from cmx_report.report.sections.gates import GatesSection
from cmx_report.report.sections.glossary import GlossarySection
from cmx_report.report.sections.groups import GroupsSection
from cmx_report.report.sections.labels import LabelsSection
from cmx_report.report.sections.leaderboard import LeaderboardSection
from cmx_report.report.sections.matrices import MatricesSection
from cmx_report.report.sections.models import ModelsSection
from cmx_report.report.sections.notes import NotesSection
from cmx_report.report.sections.priorities import PrioritiesSection
from cmx_report.report.sections.slices import SlicesSection
from cmx_report.report.sections.trend import TrendSection

_CLASSES: list[type[Section[Any]]] = [
    DecisionSection,
    GatesSection,
    NotesSection,
    LeaderboardSection,
    ModelsSection,
    PrioritiesSection,
    ExplorerSection,
    MatricesSection,
    LabelsSection,
    CurvesSection,
    GainsSection,
    SlicesSection,
    GroupsSection,
    DriftSection,
    TrendSection,
    DataSection,
    EveryMetricSection,
    GlossarySection,
]
BUILT_IN = {section.name: section for section in _CLASSES}

"""This module has the section on the data and its provenance."""

from cmx_report.report.sections.base import Section
from cmx_report.report.wording.sections.data import DataWording
from cmx_report.result import InputFile


class DataSection(Section[DataWording]):
    """This section shows what was read, and by which software."""

    name = "data"
    title = "Data and provenance"
    wording = DataWording

    @property
    def files(self) -> list[InputFile]:
        """Lists each input once, however many datasets read it."""
        by_hash: dict[str, InputFile] = {}
        for file in (file for dataset in self.result.datasets for file in dataset.files):
            by_hash.setdefault(file.sha256, file)
        return list(by_hash.values())

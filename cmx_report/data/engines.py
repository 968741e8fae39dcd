"""Hands a config to the engine that it names."""

from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec

from cmx_report.config import Config
from cmx_report.data.inputs import Inputs
from cmx_report.data.load import load_data
from cmx_report.data.parts import Data
from cmx_report.errors import Error, missing_extra, quoted


def opened_data(config: Config, inputs: Inputs) -> AbstractContextManager[Data]:
    if config.engine == "spark":
        if find_spec("pyspark") is None:
            raise missing_extra("`engine: spark`", "spark")
        from cmx_report.data.spark.load import spark_data

        return spark_data(config, inputs)
    for name, frame in inputs.frames.items():
        if type(frame).__module__.startswith("pyspark"):
            raise Error(f"data[{quoted(name)}] is a Spark DataFrame. Set `engine: spark`.")
    return nullcontext(load_data(config, inputs))

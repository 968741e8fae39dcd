"""Turns YAML into a frozen and validated `Config`."""

from cmx_report.config.load import load
from cmx_report.config.schema import Config

__all__ = ["Config", "load"]

"""Sizes past which input is refused. docs/limits.md states them and a test keeps the two in step."""

CONFIG_BYTES = 1_000_000
CONFIG_DEPTH = 20
CONFIG_VALUES = 100_000
THRESHOLDS = 1_001
MODELS = 100
DATASETS = 50
CLASSES = 1_000
SLICE_VALUES = 300
LARGEST_NUMBER = 1e15
LOGO_BYTES = 500_000
NOTES_CHARACTERS = 20_000
PDF_BYTES = 200_000_000
PDF_PAGES = 2_000
SPARK_NAMES = 20_000
SPARK_CELLS = 5_000
SOURCE_SECONDS = 15

# Not refusals: past these many bytes, rows go to a temporary file and scores are tallied on a grid.
ROW_MEMORY = 768 << 20
TALLY_MEMORY = 2048 << 20
# Spark uses the grid for a score with more values than this.
SPARK_EXACT_SCORES = 500_000
GRID_BINS = 65_536

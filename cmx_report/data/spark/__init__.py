"""The Spark engine. It builds the local engine's summaries with DataFrame aggregations, and collects no row."""

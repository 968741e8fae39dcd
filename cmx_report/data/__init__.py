"""Sources, then checked columns, then summaries. The only place that sees rows."""

"""What becomes of results after their run: history, comparison, verification and MLflow."""

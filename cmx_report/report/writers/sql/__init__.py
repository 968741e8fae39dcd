"""Writes rule.sql, the recommended rule as an SQL expression."""

"""The built-in templates, styles, scripts and fonts."""

"""Pure functions of arrays: no I/O and no config. docs/methods.md gives the reasoning."""

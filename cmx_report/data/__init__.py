"""The data layer reads rows, validates them and summarises them. No other layer sees a row.

`sources` opens an input, `formats` reads it into `chunks`, and `cells` parses each column as `roles` requires. `load`
runs the steps on one of the `engines`, and returns the records in `loaded`.
"""

"""Every sentence of a review, as a function of its facts and of the user's own words.

The modules here word what results.json stores, and `sections` words the reports. None of them decides anything.
"""

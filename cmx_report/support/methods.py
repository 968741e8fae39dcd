"""The version of the methods, which every result records.

It rises whenever a change of method can give the same job another threshold, bound or verdict. `verify --data` counts
an older report as its own version did, so a step whose counts or values have changed asks which version is wanted.
"""

METHODS = 4

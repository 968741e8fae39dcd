"""Estimators, confidence intervals and threshold searches, with no I/O and no config. See docs/methods.md.

An array's shape is written as its axes in order: [class, action] has a row per true class and a column per action. A
rule's actions are the classes that it can predict and then, if it can abstain, review. An "unseen" case is a
pseudo-observation: one extra case that an interval allows for, so that it stays wide when a sample has no errors.
"""

"""The charts. Each is a frozen description that draws itself on matplotlib's axes, which only `canvas.py` makes.

The other modules import matplotlib only as they draw, so that a run without charts does not wait for it.
"""

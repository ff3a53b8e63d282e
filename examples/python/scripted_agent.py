"""A script that stands in for a coding agent. No model is involved: its one edit is written out below."""

from pathlib import Path

Path("src/stats/__init__.py").write_text(
    """def median(values):
    ordered = sorted(values)
    middle = len(ordered) // 2
    return (ordered[middle] + ordered[~middle]) / 2
"""
)
print("median() now averages the two middle values.")

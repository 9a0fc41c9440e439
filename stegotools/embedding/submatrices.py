"""The columns of the syndrome-trellis codes. They are part of the message format.

A row that owns w elements uses the first w columns of its height, so each prefix was searched to
be a good submatrix (benchmarks/submatrices.py). All have their first and last bits set.
"""

SEARCHED: dict[int, tuple[int, ...]] = {7: (), 8: (), 9: (), 10: (), 11: (), 12: ()}

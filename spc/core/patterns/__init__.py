"""Compact stacks of patterns. Only a rig that needs full masks ever expands them.

A new kind is a subclass of `Patterns` in a file of its own, and an entry in `KINDS`.
"""

from spc.core.patterns.atoms import Atoms
from spc.core.patterns.base import Coding, Patterns, answers, merge, picked
from spc.core.patterns.bits import Bits
from spc.core.patterns.boxes import Boxes
from spc.core.patterns.fringes import Fringes
from spc.core.patterns.grey import Grey
from spc.core.patterns.sinusoids import Sinusoids
from spc.core.patterns.walsh import HadamardRows

__all__ = [
    "KINDS",
    "Atoms",
    "Bits",
    "Boxes",
    "Coding",
    "Fringes",
    "Grey",
    "HadamardRows",
    "Patterns",
    "Sinusoids",
    "answers",
    "merge",
    "picked",
]

KINDS: dict[str, type[Patterns]] = {
    each.kind: each for each in (Boxes, Bits, HadamardRows, Atoms, Grey, Sinusoids, Fringes)
}
"""The kinds that a recording can hold, by the name that it gives them."""

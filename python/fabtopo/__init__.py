"""Which NICs should carry this buffer?

    import fabtopo
    topology = fabtopo.open()
    print([nic.name for nic in topology.rails("cuda:0")])

The NICs that a topology gives to an accelerator, or to a NUMA node's memory, are its rails.
"""

from ._errors import Error
from ._native import version as _version
from ._records import Accelerator, Binding, Finding, Memory, Nic, NumaNode, Pair, Route, Split
from ._topology import Topology, open, pair, why_no_pairs

__version__ = _version()

__all__ = [
    "Accelerator",
    "Binding",
    "Error",
    "Finding",
    "Memory",
    "Nic",
    "NumaNode",
    "Pair",
    "Route",
    "Split",
    "Topology",
    "open",
    "pair",
    "why_no_pairs",
]

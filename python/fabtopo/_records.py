"""The read-only objects that a topology hands out.

They are no dataclasses, since importing that module takes longer than Python takes to start.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Record:
    """Compares and hashes by value, can be pickled, and shows all its members to vars()."""

    #: The members that repr() shows; all if it is empty.
    _shown = ""

    def __init__(self, **members: object) -> None:
        vars(self).update(members)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is read-only")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is read-only")

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        names = self._shown.split() or vars(self)
        members = ", ".join(f"{name}={_brief(getattr(self, name))}" for name in names)
        return f"{type(self).__name__}({members})"


def _brief(value: object) -> str:
    """A device within another record is shown by its name alone."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(_brief, value))}]"
    if isinstance(value, Nic):
        return value.label
    return value.pci if isinstance(value, Accelerator) else repr(value)


class Nic(Record):
    """One port. A member is None where it is unknown. Rates are in bits per second."""

    _shown = "id name pci network status"

    id: int
    """Its place by address and port, whatever is filtered."""
    name: str
    """Such as "mlx5_0"; under tcp, the interface. Its label, if the source has no name."""
    label: str
    """As the map prints it, with the port where that is needed: "mlx4_0:2"."""
    pci: str | None
    port: int
    numa: int | None
    provider: str
    network: str
    """One of "efa", "slingshot", "omnipath", "infiniband", "roce" and "ip"."""
    subnet: str | None
    role: str
    """What it is there for, even if it is down: "rail", "side", "management" or "own"."""
    evidence: str
    """What decided its role: "user", "survey", "network" or "guess"."""
    status: str
    """It is "usable" if the NIC can be a rail."""
    reason: str | None
    """Why it is not usable."""
    bandwidth_bps: int | None
    """The lower of its line rate and its part of its PCIe link."""
    line_rate_bps: int | None
    pcie_bps: int | None
    interface: str | None
    device_node: str | None


class Accelerator(Record):
    """A physical accelerator. Its partitions share its rails."""

    _shown = "pci vendor model numa rails"

    index: int
    """Its place in PCI order, which is no runtime's ordinal."""
    pci: str
    vendor: str
    """One of "nvidia", "amd", "intel", "aws" and "habana"."""
    model: str | None
    numa: int | None
    partitions: int
    cpus: str | None
    """The nearest ones: "0-47,96-143"."""
    uuid: str | None
    device_node: str | None
    accessible: bool
    """False if its driver says that this process may not open it."""
    pinned: bool
    """Whether a pin chose its rails."""
    rails: tuple[Nic, ...]
    """Its share of the NICs, when the whole machine is busy."""
    closest: tuple[Nic, ...]
    """All its closest NICs, for a caller that has them to itself."""


class NumaNode(Record):
    """A NUMA node, with the rails of its host memory."""

    _shown = "id rails"

    id: int
    rails: tuple[Nic, ...]
    closest: tuple[Nic, ...]


class Memory(Record):
    """Where some memory is, and its rails."""

    _shown = "kind accelerator numa rails"

    kind: str
    """One of "host", "pinned", "device", "managed" and "vmm"."""
    accelerator: Accelerator | None
    numa: int | None
    rails: tuple[Nic, ...]
    closest: tuple[Nic, ...]


class Route(Record):
    """How one accelerator reaches another without a NIC."""

    _shown = "reach link hops bandwidth_bps path"

    reach: str
    """One of "same", "direct", "switch", "indirect" and "pcie"."""
    link: str | None
    """One of "nvlink", "xgmi" and "ualink"."""
    hops: int
    links: int | None
    """Side by side, at the narrowest hop."""
    bandwidth_bps: int | None
    peer_access: bool | None
    path: str
    """The PCIe path, taken or not, in the words of `nvidia-smi topo -m`."""
    via: Accelerator | None
    """The first accelerator on an indirect route."""
    links_unknown: bool
    """True if the reach is "pcie" only because the source has no link data."""


class Split(Record):
    """How an accelerator should divide its traffic when all accelerators send at once."""

    nics: tuple[Nic, ...]
    weights: tuple[float, ...]
    """One for each NIC. They sum to 1."""
    expected_bps: int | None
    """Calculated from the links' nominal rates, not measured."""
    bottleneck: str | None


class Binding(Record):
    """What Topology.bind() chose."""

    cpus: str | None
    """Such as "0-47". None if they are unchanged."""
    memory_nodes: tuple[int, ...]
    """The NUMA nodes that are filled first. Empty if the memory policy is unchanged."""
    variables: tuple[tuple[str, str], ...]
    """The names and values that it set."""


class Finding(Record):
    """The result of one of doctor's checks for one device."""

    _shown = "status check device what"

    check: str
    status: str
    """One of "ok", "unknown", "warning" and "problem"."""
    device: str
    pci: str | None
    what: str
    cost: str | None
    mend: str | None
    gbps: float | None
    """What a probe measured."""


class Pair(Record):
    """Two NICs that talk to each other."""

    local: int
    """A Nic.id at this end."""
    remote: int
    """A Nic.id at the peer's end."""
    weight: float
    """Its part of the traffic. All pairs' weights sum to 1."""

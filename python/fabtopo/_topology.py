from __future__ import annotations

import errno
import os

from . import _native, _targets
from ._errors import Error
from ._records import Accelerator, Binding, Finding, Memory, Nic, NumaNode, Pair, Route, Split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Literal, Union

    File = Union[str, "os.PathLike[str]"]
    Names = Union[str, Iterable[str]]
    Scope = Literal["share", "closest"]


def open(
    input: File | None = None,
    *,
    overlay: File | None = None,
    provider: str | None = None,
    include: Names | None = None,
    exclude: Names | None = None,
    pin: Names | None = None,
    scope: Scope | None = None,
    survey: File | None = None,
    wiring: str | None = None,
    host: str | None = None,
    host_gbps: float | None = None,
    accelerator: str | None = None,
    cache: File | None = None,
) -> Topology:
    """Finds this machine, or reads the recording `input`, and plans its rails.

    It starts neither libfabric nor a GPU runtime in this process. The options are those of the
    command, but for `host_gbps`, `accelerator` and `cache`, which stand for the FABTOPO_* variables
    of those names. One that is None takes its variable, and an empty one means "none".
    """
    texts = {
        "input": _file_name(input),
        "overlay": _file_name(overlay),
        "provider": provider,
        "include": _joined(include),
        "exclude": _joined(exclude),
        "pin": _joined(pin),
        "scope": scope,
        "survey": _file_name(survey),
        "wiring": wiring,
        "host": host,
        "accelerator": accelerator,
        "cache": _file_name(cache),
    }
    return Topology(texts, host_gbps or 0)


def pair(
    local: str, remote: str, *, routed: bool = False, isolated: bool = False
) -> tuple[Pair, ...]:
    """Which NICs of two ends talk to each other, from the Topology.offer() of each.

    The peer, which passes them the other way round, gets the same pairs in the same order.
    `routed` says that routers join the subnets, and `isolated` that only NICs with equal ids reach
    each other. Both ends must pass the same, so prefer open()'s `wiring`, which offers carry and
    which wins over these.
    """
    pairs, _ = _native.pair_offers(local, remote, routed, isolated)
    return tuple(Pair(**each) for each in pairs)


def why_no_pairs(
    local: str, remote: str, *, routed: bool = False, isolated: bool = False
) -> str | None:
    """Why pair() gives nothing for the same arguments. None if it gives pairs."""
    return _native.pair_offers(local, remote, routed, isolated)[1]


def _file_name(file: File | None) -> str | None:
    return None if file is None else os.fsdecode(file)


def _joined(names: Names | None) -> str | None:
    return names if names is None or isinstance(names, str) else ",".join(names)


class Topology:
    """A machine and its plan, from open(). It never changes, and threads may share it.

    A `target` is a PCI address, a UUID, a number in the map ("#3"), a device ("cuda:0", "cpu" or a
    torch.device), a tensor, an array, or an Accelerator, NumaNode or Memory. None stands for this
    process. A name is a `str`, and `bytes` are host memory, whatever they spell.
    """

    __module__ = "fabtopo"

    def __init__(self, texts: dict[str, str | None], host_gbps: float) -> None:
        self._open_handle: _native.Handle | None = _native.Handle(texts, host_gbps)
        self._nics: dict[int, Nic] = {}
        self._accelerators: dict[int, Accelerator] = {}
        recording = texts["input"]
        self._is_live = not (os.environ.get("FABTOPO_INPUT") if recording is None else recording)
        # A copy may be opened in another working folder.
        files = {name: texts[name] for name in ("input", "overlay")}
        whole = {
            name: os.path.abspath(file) for name, file in files.items() if file and file != "-"
        }
        self._options = ({**texts, **whole}, host_gbps)

    def close(self) -> None:
        """Frees it now, not with its last reference. The objects that it handed out stay valid."""
        self._open_handle = None

    def __enter__(self) -> Topology:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Topology], tuple[dict[str, str | None], float]]:
        """Unpickling opens a topology with the same options."""
        return Topology, self._options

    def __repr__(self) -> str:
        if self._open_handle is None:
            return "<fabtopo.Topology, closed>"
        return (
            f"<fabtopo.Topology: accelerators {len(self.accelerators)}, usable NICs "
            f"{len(self._usable_nics())} of {len(self.nics)}, provider {self.provider}>"
        )

    # ---- What it holds ----

    @property
    def accelerators(self) -> tuple[Accelerator, ...]:
        """In PCI order."""
        return tuple(map(self._accelerator_at, range(self._handle.accelerator_count())))

    @property
    def nics(self) -> tuple[Nic, ...]:
        """By id, the unusable ones too."""
        return self._nics_at(range(self._handle.nic_count()))

    @property
    def numa_nodes(self) -> tuple[NumaNode, ...]:
        return tuple(map(self.numa_node, self._handle.numa_nodes()))

    @property
    def provider(self) -> str | None:
        """The libfabric provider of all rails. None if no NIC is usable."""
        return self._handle.provider()

    @property
    def warnings(self) -> tuple[str, ...]:
        """What did not stop the open but is worth showing."""
        return tuple(self._handle.warnings())

    def is_current(self) -> bool:
        """False if a port, a device or an interface has changed since the open."""
        return self._handle.is_current()

    def accelerator(self, target: object = None) -> Accelerator:
        """The accelerator that `target` names, or whose memory it is."""
        accelerator = self.lookup(target).accelerator
        if accelerator is not None:
            return accelerator
        if target is None:
            raise Error(errno.ENODEV, "nothing tells which accelerator this process uses; name one")
        raise Error(errno.ENODEV, "the memory is not that of an accelerator")

    def nic(self, nic: str | Nic) -> Nic:
        """The NIC with that name, label, interface, libfabric domain or PCI address."""
        if not isinstance(nic, Nic):
            return self._nic_at(self._handle.nic_by_name(nic))
        if nic.id >= self._handle.nic_count() or self._nic_at(nic.id).label != nic.label:
            raise Error(errno.EINVAL, f"{nic.label} is a NIC of another machine")
        return self._nic_at(nic.id)

    def numa_node(self, id: int) -> NumaNode:
        """The node with the operating system's number `id`."""
        return NumaNode(
            id=id,
            rails=self._nics_at(self._handle.rails_of_numa(id, closest=False)),
            closest=self._nics_at(self._handle.rails_of_numa(id, closest=True)),
        )

    # ---- Rails ----

    def rails(self, target: object = None, scope: Scope = "share") -> tuple[Nic, ...]:
        """The NICs that should carry the memory of `target`: its share, or all the closest."""
        if scope not in ("share", "closest"):
            raise ValueError(f'the scope is "share" or "closest", not {scope!r}')
        memory = self.lookup(target)
        return memory.rails if scope == "share" else memory.closest

    def lookup(self, target: object = None) -> Memory:
        """Where the memory of `target` is. For an array, that is where its first byte is."""
        if target is None:
            return self._memory_of_process()
        if isinstance(target, Memory):
            return self._own_memory(target)
        if isinstance(target, NumaNode):
            node = self.numa_node(target.id)
            return _host_memory(node.id, node.rails, node.closest)
        name = target.pci if isinstance(target, Accelerator) else _targets.device_name(target)
        if name is not None:
            return self._memory_by_name(name)
        return self._memory_of_array(_targets.Array(target))

    def lookup_address(self, address: int, length: int = 1) -> Memory:
        """The same for a range of this process's addresses, on the host or on a device."""
        kind, index, numa, rails, closest = self._handle.lookup(address, length)
        return Memory(
            kind=kind,
            accelerator=None if index is None else self._accelerator_at(index),
            numa=numa,
            rails=self._nics_at(rails),
            closest=self._nics_at(closest),
        )

    def split(self, target: object = None) -> Split:
        """How an accelerator should divide its traffic when all accelerators send at once."""
        ids, weights, bps, bottleneck = self._handle.split(self.accelerator(target).index)
        return Split(
            nics=self._nics_at(ids), weights=tuple(weights), expected_bps=bps, bottleneck=bottleneck
        )

    def explain(self, target: object = None, nic: str | Nic | None = None) -> str:
        """How an accelerator came by its rails, or why `nic` is or is not one of them."""
        id = None if nic is None else self.nic(nic).id
        return self._handle.explain(self.accelerator(target).index, id)

    def path(self, target: object, nic: str | Nic) -> str:
        """The way to a NIC: "PIX", "PXB", "PHB", "NODE", "SYS" or "unknown"."""
        place, id = _place_of(self.lookup(target)), self.nic(nic).id
        return "unknown" if place == (None, None) else self._handle.path(*place, id)

    def route(self, source: object, target: object) -> Route:
        """The route with the fewest hops between two accelerators."""
        found = self._handle.route(self.accelerator(source).index, self.accelerator(target).index)
        if found["via"] is not None:
            found["via"] = self._accelerator_at(found["via"])
        return Route(**found)

    # ---- Striping and pairing. `nics` takes the place of the target's rails. ----

    def weights(
        self, target: object = None, nics: Iterable[str | Nic] | None = None
    ) -> dict[Nic, float]:
        """The part of the traffic that each rail should carry. They sum to 1."""
        memory = self.lookup(target)
        ids = self._ids_of(memory, nics)
        return dict(zip(self._nics_at(ids), self._handle.weights(*_place_of(memory), ids)))

    def backups(self, target: object = None) -> tuple[Nic, ...]:
        """The usable NICs beside its rails, best first."""
        return self._nics_at(self._handle.backups(*_place_of(self.lookup(target))))

    def offer(self, target: object = None, nics: Iterable[str | Nic] | None = None) -> str:
        """A line of text that tells a peer of the rails, for fabtopo.pair() at both ends."""
        memory = self.lookup(target)
        return self._handle.offer(*_place_of(memory), self._ids_of(memory, nics))

    # ---- Other libraries. `target` may also be "all", or a list of accelerators. ----

    def env(self, target: object = None, *, per_rank: bool = False) -> dict[str, str]:
        """The variables that keep UCX, NCCL, NVSHMEM and libfabric on the rails. It sets none.

        Those that NCCL and NVSHMEM read list all rails of the host, unless `per_rank` is true.
        """
        report = self._handle.report("env", json=True, per_rank=per_rank, **self._subject(target))
        return dict(_parsed(_shown(report))["variables"])

    def bind(self, target: object = None, *, own_cpus: bool = False) -> Binding:
        """Does for this process what `fabtopo run` does for its program. Call it early.

        It binds to the CPUs and the memory near the accelerator, and sets the variables of env()
        that are not set yet, and those with which other users of fabtopo get the same plan.
        With `own_cpus` it takes only this rank's own part of those CPUs.
        """
        from . import _process

        subject = self._subject(target)
        if "ids" in subject:
            raise Error(errno.ENODEV, "bind() takes an accelerator, not host memory")
        chosen = _parsed(_shown(self._handle.bind(subject["gpu"], own_cpus)))
        variables = {**chosen["variables"], **self._own_variables()}
        if chosen["cpus"] is not None:
            _process.narrow_other_threads()
        for name in chosen["unset"]:
            os.environ.pop(name, None)
        os.environ.update(variables)
        return Binding(
            cpus=chosen["cpus"],
            memory_nodes=tuple(chosen["memory_nodes"]),
            variables=tuple(variables.items()),
        )

    def export(
        self,
        format: str,
        target: object = None,
        *,
        per_rank: bool = False,
        address_map: File | None = None,
        json: bool = False,
    ) -> str:
        """What `fabtopo export` prints in that format, such as "env", "nccl" or "sglang"."""
        report = self._handle.report(
            format,
            json=json,
            per_rank=per_rank,
            address_map=_file_name(address_map),
            **self._subject(target),
        )
        return _shown(report)

    def _subject(self, target: object) -> dict[str, Any]:
        """The options of a report: accelerators by name, or the rails of host memory."""
        if target is None or (isinstance(target, str) and target == "all"):
            return {"gpu": target}
        if isinstance(target, str) and "," in target:
            target = target.split(",")
        if isinstance(target, (list, tuple)):
            if not target:
                raise ValueError("the list of accelerators is empty")
            return {"gpu": ",".join(self.accelerator(each).pci for each in target)}
        memory = self.lookup(target)
        if memory.accelerator is None:
            return {"ids": [nic.id for nic in memory.rails]}
        return {"gpu": memory.accelerator.pci}

    def _own_variables(self) -> dict[str, str]:
        """The options of the open, as FABTOPO_* variables."""
        texts, host_gbps = self._options
        options = {**texts, "host_gbps": f"{host_gbps:g}" if host_gbps else None}
        for name in ("input", "overlay"):
            # A pipe can be read only once, and `host` has no variable.
            file = texts[name]
            if file and (texts["host"] or not (os.path.isfile(file) or os.path.isdir(file))):
                options[name] = None
        return {
            f"FABTOPO_{name.upper()}": value
            for name, value in options.items()
            if value is not None and name not in ("host", "accelerator")
        }

    # ---- Health. `timeout` is in seconds, for each question to a helper process. ----

    def doctor(
        self,
        *,
        probe: bool = False,
        skip: Names | None = None,
        expect: Topology | None = None,
        timeout: float | None = None,
    ) -> tuple[Finding, ...]:
        """The findings of `fabtopo doctor`. `probe` moves data; `expect` is a good capture."""
        if not (expect is None or isinstance(expect, Topology)):
            raise TypeError(
                f"expect is a Topology, as from open(FILE), not {type(expect).__name__}"
            )
        report = self._current_handle().report(
            "doctor",
            probe=probe,
            skip=_joined(skip),
            expected=None if expect is None else expect._handle,
            timeout_ms=_milliseconds(timeout),
        )
        return tuple(Finding(**finding) for finding in _parsed(_shown(report))["findings"])

    def capture(self, *, keep_identifiers: bool = False, timeout: float | None = None) -> str:
        """A snapshot of the machine, as text. Saved in a file, it is an `input` for open()."""
        report = self._current_handle().report(
            "snapshot", keep_identifiers=keep_identifiers, timeout_ms=_milliseconds(timeout)
        )
        return _shown(report)

    def _current_handle(self) -> _native.Handle:
        """A monitor keeps its topology for long, and must still see a loss."""
        handle = self._handle
        if not self._is_live:
            return handle
        texts, host_gbps = self._options
        return _native.Handle({**texts, "input": "", "cache": "off"}, host_gbps)

    # ---- From numbers to records, which are made when first needed ----

    @property
    def _handle(self) -> _native.Handle:
        """A call in progress holds its own reference, so close() cannot free it under that call."""
        handle = self._open_handle
        if handle is None:
            raise ValueError("the topology is closed")
        return handle

    def _nic_at(self, id: int) -> Nic:
        if id not in self._nics:
            members = self._handle.nic(id)
            members["name"] = members["name"] or members["label"]
            self._nics.setdefault(id, Nic(**members))
        return self._nics[id]

    def _nics_at(self, ids: Iterable[int]) -> tuple[Nic, ...]:
        return tuple(map(self._nic_at, ids))

    def _usable_nics(self) -> tuple[Nic, ...]:
        return tuple(nic for nic in self.nics if nic.status == "usable")

    def _ids_of(self, memory: Memory, nics: Iterable[str | Nic] | None) -> list[int]:
        if isinstance(nics, str):
            nics = nics.split(",")
        return [self.nic(nic).id for nic in (memory.rails if nics is None else nics)]

    def _accelerator_at(self, index: int) -> Accelerator:
        if index not in self._accelerators:
            accelerator = Accelerator(
                **self._handle.accelerator(index),
                rails=self._nics_at(self._handle.rails_of_accelerator(index, closest=False)),
                closest=self._nics_at(self._handle.rails_of_accelerator(index, closest=True)),
            )
            self._accelerators.setdefault(index, accelerator)
        return self._accelerators[index]

    # ---- From targets to memory ----

    def _memory_of_process(self) -> Memory:
        index = self._handle.accelerator_of_process()
        rails = self._nics_at(self._handle.rails_of_process(closest=False))
        closest = self._nics_at(self._handle.rails_of_process(closest=True))
        if index is None:
            return _host_memory(None, rails, closest)
        accelerator = self._accelerator_at(index)
        return Memory(
            kind="device",
            accelerator=accelerator,
            numa=accelerator.numa,
            rails=rails,
            closest=closest,
        )

    def _own_memory(self, memory: Memory) -> Memory:
        """Refuses that of another topology, whose numbers would name other devices here."""
        if memory.accelerator not in (None, *self.accelerators) or any(
            self.nic(nic) != nic for nic in memory.rails
        ):
            raise Error(errno.EINVAL, "the Memory is from another topology; look it up in this one")
        return memory

    def _memory_of_array(self, array: _targets.Array) -> Memory:
        if array.address:
            memory = self.lookup_address(array.address)
            # An address that no runtime knows passes for host memory.
            if memory.kind != "host" or array.device == "cpu":
                return memory
        if array.device is None:
            raise Error(errno.ENODATA, "the device array is empty, or no GPU runtime knows it")
        return self._memory_by_name(array.device)

    def _memory_by_name(self, name: str) -> Memory:
        device_type, _, ordinal = name.strip().lower().partition(":")
        if device_type == "cpu":
            return _host_memory(None, self._usable_nics(), self._usable_nics())
        if device_type in _targets.RUNTIMES and (ordinal.isdecimal() or not ordinal):
            index = self._index_by_ordinal(device_type, int(ordinal) if ordinal else None)
        elif ordinal.isdecimal():
            raise Error(errno.ENODEV, f"{name!r} is no PCI address and no device such as 'cuda:0'")
        else:
            index = self._handle.accelerator_by_name(name.strip())
        accelerator = self._accelerator_at(index)
        return Memory(
            kind="device",
            accelerator=accelerator,
            numa=accelerator.numa,
            rails=accelerator.rails,
            closest=accelerator.closest,
        )

    def _index_by_ordinal(self, device_type: str, ordinal: int | None) -> int:
        runtime = _targets.torch_runtime(device_type) or self._runtime_of(device_type)
        # A runtime that has started no longer reads the visibility variables.
        if started := _targets.started_torch_module(device_type):
            return self._handle.ask_ordinal(
                runtime, started.current_device() if ordinal is None else ordinal
            )
        return self._handle.predict_ordinal(runtime, ordinal or 0)

    def _runtime_of(self, device_type: str) -> str:
        """Programs say "cuda" on AMD's machines too, also before they import torch."""
        vendors = {accelerator.vendor for accelerator in self.accelerators}
        if device_type == "cuda" and "amd" in vendors and "nvidia" not in vendors:
            return "hip"
        return _targets.RUNTIMES[device_type]


def _shown(report: tuple[str, list[str]]) -> str:
    """Issues a report's warnings, and gives its text."""
    text, lines = report
    if lines:
        import warnings

        for line in lines:
            warnings.warn(line, RuntimeWarning, stacklevel=3)
    return text


def _parsed(text: str) -> Any:
    import json

    return json.loads(text)


def _milliseconds(seconds: float | None) -> int:
    if seconds is not None and seconds <= 0:
        raise ValueError(f"the timeout must be above 0, not {seconds}")
    return 0 if seconds is None else max(1, round(seconds * 1000))


def _host_memory(numa: int | None, rails: tuple[Nic, ...], closest: tuple[Nic, ...]) -> Memory:
    return Memory(kind="host", accelerator=None, numa=numa, rails=rails, closest=closest)


def _place_of(memory: Memory) -> tuple[int | None, int | None]:
    """The accelerator and the NUMA node, as the C API takes them."""
    return (None if memory.accelerator is None else memory.accelerator.index), memory.numa

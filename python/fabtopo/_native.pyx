# cython: language_level=3, binding=False, auto_pickle=False
"""The C API with plain values: a device is its number, a struct a dict, and the unknown None.

Every call that may read a file, take a lock or wait does so without the GIL.
"""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from ._capi cimport *

from ._errors import Error

cdef extern from *:
    # Part of the stable ABI, whose newer buffer functions came only with Python 3.11.
    """
    extern "C" int PyObject_AsReadBuffer(PyObject*, const void**, Py_ssize_t*);
    """
    int PyObject_AsReadBuffer(object, const void**, Py_ssize_t*) except -1

cdef dict RUNTIMES = {
    "cuda": FABTOPO_RUNTIME_CUDA,
    "hip": FABTOPO_RUNTIME_HIP,
    "hsa": FABTOPO_RUNTIME_HSA,
    "ze": FABTOPO_RUNTIME_ZE,
    "neuron": FABTOPO_RUNTIME_NEURON,
}
cdef dict ROLES = {
    FABTOPO_ROLE_RAIL: "rail",
    FABTOPO_ROLE_SIDE: "side",
    FABTOPO_ROLE_MANAGEMENT: "management",
    FABTOPO_ROLE_OWN: "own",
}
cdef dict EVIDENCE = {
    FABTOPO_EVIDENCE_USER: "user",
    FABTOPO_EVIDENCE_NETWORK: "network",
    FABTOPO_EVIDENCE_GUESS: "guess",
    FABTOPO_EVIDENCE_SURVEY: "survey",
}
cdef dict NIC_STATUSES = {
    FABTOPO_NIC_USABLE: "usable",
    FABTOPO_NIC_FILTERED: "filtered",
    FABTOPO_NIC_DOWN: "down",
    FABTOPO_NIC_UNOPENABLE: "unopenable",
    FABTOPO_NIC_OTHER_FABRIC: "other_fabric",
    FABTOPO_NIC_DUPLICATE: "duplicate",
    FABTOPO_NIC_SLOW: "slow",
    FABTOPO_NIC_SIDE: "side",
    FABTOPO_NIC_ISOLATED: "isolated",
}


cdef object text(const char* value):
    return None if value == NULL else (<bytes>value).decode("utf-8", "surrogateescape")


cdef bytes encoded(value):
    if value is None:
        return None
    if not isinstance(value, str):
        raise TypeError(f"expected a str, not {type(value).__name__}")
    if "\0" in value:
        raise ValueError("embedded null byte")
    return value.encode("utf-8", "surrogateescape")


cdef const char* chars(bytes value) except? NULL:
    if value is None:
        return NULL
    return value


cdef int check(int status) except -1:
    if status != 0:
        raise Error(-status, text(fabtopo_last_error()))
    return 0


cdef object numa_or_none(int numa):
    return None if numa == FABTOPO_NUMA_UNKNOWN else numa


cdef int numa_number(numa) except? -1:
    return FABTOPO_NUMA_UNKNOWN if numa is None else numa


cdef object index_of(const fabtopo_accelerator* accelerator):
    return None if accelerator == NULL else accelerator.index


cdef list ids_of(const fabtopo_rails* rails):
    return [rails.nics[place].id for place in range(rails.count)]


cdef fabtopo_scope scope_of(bint closest) noexcept:
    return FABTOPO_CLOSEST if closest else FABTOPO_SHARE


cdef tuple take_report(const fabtopo_text* report):
    """Its text and its warnings."""
    try:
        return text(report.text), [text(report.warnings[at]) for at in range(report.warning_count)]
    finally:
        fabtopo_text_free(report)


cdef class Block:
    """Zeroed memory for a C array."""

    cdef void* start

    def __cinit__(self, size_t count, size_t size):
        self.start = calloc(count + 1, size)
        if self.start == NULL:
            raise MemoryError()

    def __dealloc__(self):
        free(self.start)


def version():
    return text(fabtopo_version())


def buffer_address(source):
    cdef const void* address
    cdef Py_ssize_t length
    PyObject_AsReadBuffer(source, &address, &length)
    return <uintptr_t>address if length else 0


def dlpack_address(capsule):
    """A DLManagedTensor starts with the pointer to its data. The capsule stays unconsumed."""
    return <uintptr_t>(<void**>PyCapsule_GetPointer(capsule, "dltensor"))[0]


def pair_offers(local, remote, bint routed, bint isolated):
    """The pairs, and the cause if there are none."""
    cdef bytes ours = encoded(local), theirs = encoded(remote)
    cdef const char* local_text = chars(ours)
    cdef const char* remote_text = chars(theirs)
    cdef unsigned flags = routed * FABTOPO_PAIR_ROUTED | isolated * FABTOPO_PAIR_ISOLATED
    cdef size_t count = FABTOPO_PAIRS_MAX
    cdef Block room = Block(count, sizeof(fabtopo_pair))
    cdef fabtopo_pair* pairs = <fabtopo_pair*>room.start
    with nogil:
        status = fabtopo_pair_offers(local_text, remote_text, flags, pairs, &count)
    check(status)
    cause = None if count else text(fabtopo_last_error())
    return [pairs[place] for place in range(count)], cause


cdef class Handle:
    cdef fabtopo* topology

    def __cinit__(self, dict texts, double host_gbps):
        cdef dict values = {name: encoded(value) for name, value in texts.items()}
        cdef fabtopo_options options
        memset(&options, 0, sizeof(options))
        options.size = sizeof(options)
        options.input = chars(values["input"])
        options.overlay = chars(values["overlay"])
        options.provider = chars(values["provider"])
        options.include_ = chars(values["include"])
        options.exclude = chars(values["exclude"])
        options.host = chars(values["host"])
        options.accelerator = chars(values["accelerator"])
        options.cache = chars(values["cache"])
        options.pin = chars(values["pin"])
        options.scope = chars(values["scope"])
        options.survey = chars(values["survey"])
        options.wiring = chars(values["wiring"])
        options.host_gbps = host_gbps
        with nogil:
            status = fabtopo_open(&options, &self.topology)
        check(status)

    def __dealloc__(self):
        fabtopo_close(self.topology)

    cdef const fabtopo_accelerator* accelerator_at(self, index) except? NULL:
        if index is None:
            return NULL
        return fabtopo_accelerator_at(self.topology, index)

    cdef const fabtopo_nic* nic_at(self, id) except? NULL:
        if id is None:
            return NULL
        return fabtopo_nic_at(self.topology, id)

    cdef Block fill_rails(self, fabtopo_rails* rails, list ids):
        """The result owns the array of `rails`."""
        cdef Block room = Block(len(ids), sizeof(fabtopo_nic*))
        cdef const fabtopo_nic** nics = <const fabtopo_nic**>room.start
        for place, id in enumerate(ids):
            nics[place] = self.nic_at(id)
        rails.count = len(ids)
        rails.nics = nics
        return room

    def is_current(self):
        cdef int current
        with nogil:
            status = fabtopo_is_current(self.topology, &current)
        check(status)
        return current != 0

    def warnings(self):
        found = []
        while (warning := text(fabtopo_warning(self.topology, len(found)))) is not None:
            found.append(warning)
        return found

    def provider(self):
        return text(fabtopo_provider(self.topology))

    def accelerator_count(self):
        return fabtopo_accelerator_count(self.topology)

    def accelerator(self, index):
        cdef const fabtopo_accelerator* accelerator = self.accelerator_at(index)
        cdef const fabtopo_accelerator_details* details
        with nogil:
            status = fabtopo_describe_accelerator(self.topology, accelerator, &details)
        check(status)
        return {
            "index": accelerator.index,
            "pci": text(accelerator.pci),
            "vendor": text(fabtopo_vendor_name(accelerator.vendor)),
            "model": text(accelerator.model),
            "numa": numa_or_none(accelerator.numa),
            "partitions": accelerator.partitions,
            "cpus": text(details.cpus),
            "uuid": text(details.uuid),
            "device_node": text(details.device_node),
            "accessible": details.accessible != 0,
            "pinned": details.pinned != 0,
        }

    def accelerator_by_name(self, name):
        cdef bytes spelling = encoded(name)
        cdef const fabtopo_accelerator* accelerator
        check(fabtopo_accelerator_by_name(self.topology, spelling, &accelerator))
        return accelerator.index

    def nic_count(self):
        return fabtopo_nic_count(self.topology)

    def nic(self, id):
        cdef const fabtopo_nic* nic = self.nic_at(id)
        cdef const fabtopo_nic_details* details
        with nogil:
            status = fabtopo_describe_nic(self.topology, nic, &details)
        check(status)
        return {
            "id": nic.id,
            "name": text(nic.name),
            "label": text(details.label),
            "pci": text(nic.pci),
            "port": nic.port,
            "numa": numa_or_none(nic.numa),
            "provider": text(nic.provider),
            "network": text(nic.network),
            "subnet": text(nic.subnet),
            "role": ROLES[nic.role],
            "evidence": EVIDENCE[nic.evidence],
            "status": NIC_STATUSES[nic.status],
            "reason": text(nic.reason),
            "bandwidth_bps": nic.bandwidth_bps or None,
            "line_rate_bps": nic.line_rate_bps or None,
            "pcie_bps": nic.pcie_bps or None,
            "interface": text(details.interface_name),
            "device_node": text(details.device_node),
        }

    def nic_by_name(self, name):
        cdef bytes wanted = encoded(name)
        cdef const fabtopo_nic* nic
        check(fabtopo_nic_by_name(self.topology, wanted, &nic))
        return nic.id

    def numa_nodes(self):
        count = fabtopo_numa_node_count(self.topology)
        return [fabtopo_numa_node_at(self.topology, place).id for place in range(count)]

    def rails_of_accelerator(self, index, bint closest):
        cdef const fabtopo_rails* rails
        check(fabtopo_rails_by_accelerator(
            self.topology, self.accelerator_at(index), scope_of(closest), &rails))
        return ids_of(rails)

    def rails_of_numa(self, int numa, bint closest):
        cdef const fabtopo_rails* rails
        check(fabtopo_rails_by_numa(self.topology, numa, scope_of(closest), &rails))
        return ids_of(rails)

    def rails_of_process(self, bint closest):
        cdef fabtopo_scope scope = scope_of(closest)
        cdef const fabtopo_rails* rails
        with nogil:
            status = fabtopo_process_rails(self.topology, scope, &rails)
        check(status)
        return ids_of(rails)

    def accelerator_of_process(self):
        cdef const fabtopo_accelerator* accelerator
        with nogil:
            status = fabtopo_process_accelerator(self.topology, &accelerator, NULL)
        check(status)
        return index_of(accelerator)

    def predict_ordinal(self, runtime, int ordinal):
        cdef fabtopo_runtime kind = RUNTIMES[runtime]
        cdef const fabtopo_accelerator* accelerator
        with nogil:
            status = fabtopo_visible_at(self.topology, kind, ordinal, &accelerator, NULL)
        check(status)
        return accelerator.index

    def ask_ordinal(self, runtime, int ordinal):
        """It starts the runtime."""
        cdef fabtopo_runtime kind = RUNTIMES[runtime]
        cdef const fabtopo_device* device
        with nogil:
            status = fabtopo_device_by_ordinal(self.topology, kind, ordinal, &device)
        check(status)
        if device.accelerator == NULL:
            raise Error(FI_ENODEV, f"{runtime}:{ordinal}: {text(device.doubt)}")
        return device.accelerator.index

    def lookup(self, uintptr_t address, size_t length):
        cdef fabtopo_buffer buffer
        memset(&buffer, 0, sizeof(buffer))
        buffer.size = sizeof(buffer)
        with nogil:
            status = fabtopo_lookup(self.topology, <const void*>address, length, &buffer, NULL)
        check(status)
        return (text(fabtopo_memory_name(buffer.kind)), index_of(buffer.accelerator),
                numa_or_none(buffer.numa), ids_of(buffer.rails), ids_of(buffer.closest))

    def path(self, index, numa, id):
        cdef fabtopo_path path
        if index is not None:
            check(fabtopo_path_from_accelerator(
                self.topology, self.accelerator_at(index), self.nic_at(id), &path))
        else:
            check(fabtopo_path_from_numa(self.topology, numa, self.nic_at(id), &path))
        return text(fabtopo_path_name(path))

    def route(self, source, target):
        cdef const fabtopo_accelerator* start = self.accelerator_at(source)
        cdef const fabtopo_accelerator* end = self.accelerator_at(target)
        cdef const fabtopo_route* route
        with nogil:
            status = fabtopo_route_between(self.topology, start, end, &route)
        check(status)
        return {
            "reach": text(fabtopo_reach_name(route.reach)),
            "link": text(fabtopo_link_name(route.link)),
            "hops": route.hops,
            "links": route.links or None,
            "bandwidth_bps": route.bandwidth_bps or None,
            "peer_access": None if route.peer_access < 0 else route.peer_access != 0,
            "path": text(fabtopo_path_name(route.path)),
            "via": index_of(route.via),
            "links_unknown": route.links_unknown != 0,
        }

    def split(self, index):
        cdef const fabtopo_accelerator* accelerator = self.accelerator_at(index)
        cdef const fabtopo_split* split
        with nogil:
            status = fabtopo_split_by_accelerator(self.topology, accelerator, &split)
        check(status)
        return (ids_of(split.nics), [split.weights[place] for place in range(split.nics.count)],
                split.expected_bps or None,
                None if split.bottleneck == NULL else text(split.bottleneck.text))

    def explain(self, index, id):
        cdef const fabtopo_accelerator* accelerator = self.accelerator_at(index)
        cdef const fabtopo_nic* nic = self.nic_at(id)
        cdef const char* sentences
        with nogil:
            status = fabtopo_explain(self.topology, accelerator, nic, &sentences)
        check(status)
        return text(sentences)

    def weights(self, index, numa, list ids):
        cdef fabtopo_rails rails
        cdef Block nics = self.fill_rails(&rails, ids)
        cdef Block room = Block(rails.count, sizeof(double))
        cdef double* weights = <double*>room.start
        check(fabtopo_weights(
            self.topology, self.accelerator_at(index), numa_number(numa), &rails, weights))
        return [weights[place] for place in range(rails.count)]

    def backups(self, index, numa):
        cdef const fabtopo_accelerator* accelerator = self.accelerator_at(index)
        cdef int node = numa_number(numa)
        cdef const fabtopo_rails* backups
        with nogil:
            status = fabtopo_backups(self.topology, accelerator, node, &backups)
        check(status)
        return ids_of(backups)

    def offer(self, index, numa, list ids):
        cdef const fabtopo_accelerator* accelerator = self.accelerator_at(index)
        cdef int node = numa_number(numa)
        cdef fabtopo_rails rails
        cdef Block nics = self.fill_rails(&rails, ids)
        cdef size_t length = FABTOPO_OFFER_MAX
        cdef Block room = Block(length, 1)
        with nogil:
            status = fabtopo_offer(
                self.topology, accelerator, node, &rails, <char*>room.start, &length)
        check(status)
        return text(<char*>room.start)

    def report(self, name, *, bint json=False, bint per_rank=False, bint probe=False,
               bint keep_identifiers=False, unsigned timeout_ms=0, gpu=None, list ids=None,
               address_map=None, skip=None, Handle expected=None):
        cdef list texts = [encoded(each) for each in (name, gpu, address_map, skip)]
        cdef const char* report_name = chars(texts[0])
        cdef fabtopo_rails rails
        cdef Block nics = self.fill_rails(&rails, ids or [])
        cdef fabtopo_text_options options
        cdef const fabtopo_text* report
        memset(&options, 0, sizeof(options))
        options.size = sizeof(options)
        options.flags = (json * FABTOPO_TEXT_JSON | per_rank * FABTOPO_TEXT_PER_RANK |
                         probe * FABTOPO_TEXT_PROBE |
                         keep_identifiers * FABTOPO_TEXT_KEEP_IDENTIFIERS)
        options.timeout_ms = timeout_ms
        options.gpu = chars(texts[1])
        options.address_map = chars(texts[2])
        options.skip = chars(texts[3])
        if expected is not None:
            options.expected = expected.topology
        if ids is not None:
            options.rails = &rails
        with nogil:
            status = fabtopo_text_report(self.topology, report_name, &options, &report)
        check(status)
        return take_report(report)

    def bind(self, gpu, own_cpus):
        cdef unsigned flags = FABTOPO_BIND_OWN_CPUS if own_cpus else 0
        cdef bytes named = encoded(gpu)
        cdef const char* gpus = chars(named)
        cdef const fabtopo_text* report
        with nogil:
            status = fabtopo_bind_with(self.topology, gpus, flags, &report)
        check(status)
        return take_report(report)

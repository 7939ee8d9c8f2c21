"""Device names, and host memory of the real numpy and torch."""

import array
import ctypes
import errno
import json
import mmap
import os
import subprocess

import numpy
import pytest
from conftest import COMMAND, names

import fabtopo


@pytest.fixture
def live():
    return fabtopo.open(include="lo")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


class Exporter:
    """Offers one interface of an array, and no other."""

    def __init__(self, source, *members):
        self.source = source
        for member in members:
            setattr(self, member, getattr(source, member))


def test_an_ordinal_follows_the_visibility_variable(h100):
    assert h100.accelerator("cuda:3") == h100.accelerators[3]
    os.environ["CUDA_VISIBLE_DEVICES"] = "6,2"
    assert h100.rails("cuda:1") == h100.accelerators[2].rails
    assert h100.rails("cuda") == h100.accelerators[6].rails


def test_cuda_means_hip_on_a_machine_with_amd_alone(sample, mixed):
    topology = fabtopo.open(sample("mi300x-roce"))
    with pytest.raises(fabtopo.Error, match="ROCm numbers GPUs in KFD's order"):
        topology.rails("cuda:0")  # the recording lacks that order
    assert mixed.accelerator("cuda:0").vendor == "nvidia"


def test_no_target_is_this_process(h100):
    assert h100.rails() in [h100.rails("cpu"), *(node.rails for node in h100.numa_nodes)]
    with pytest.raises(fabtopo.Error, match="name one"):
        h100.accelerator()
    os.environ["LOCAL_RANK"] = "5"
    assert h100.accelerator() == h100.accelerators[5]
    assert h100.rails() == h100.accelerators[5].rails


@pytest.mark.parametrize(
    "make",
    [
        lambda: numpy.ones(4096),
        lambda: numpy.ones((64, 64))[::-1, 3:],
        lambda: numpy.broadcast_to(numpy.ones(1), (9, 9)),
        lambda: Exporter(numpy.ones(9), "__array_interface__"),
        lambda: Exporter(numpy.ones(9), "__dlpack__", "__dlpack_device__"),
        lambda: b"bytes",
        lambda: bytearray(9),
        lambda: array.array("f", [1.0]),
    ],
)
def test_host_memory_is_found_by_its_address(live, make):
    memory = live.lookup(make())
    assert (memory.kind, memory.accelerator, names(memory.rails)) == ("host", None, ["lo"])
    assert memory.numa in [node.id for node in live.numa_nodes]


def test_an_empty_array_may_be_anywhere(mixed):
    for empty in (numpy.ones((0, 3)), b""):
        assert mixed.lookup(empty) == mixed.lookup("cpu")
    assert names(mixed.rails("cpu")) == ["mlx5_0", "mlx5_1", "mlx5_2"]


def test_an_address_that_is_not_mapped_is_an_error(live):
    with mmap.mmap(-1, 4096) as page:
        assert names(live.rails(page)) == ["lo"]
    with pytest.raises(fabtopo.Error, match="not all mapped"):
        live.lookup_address(4096)


def test_an_export_through_dlpack_is_released(live):
    source = numpy.ones(9)
    live.rails(Exporter(source, "__dlpack__", "__dlpack_device__"))
    source.resize(99)  # numpy refuses while anything else refers to it


def test_tensors(live, torch):
    plain = torch.ones(64)
    expected = live.lookup_address(plain.data_ptr())
    assert expected.numa is not None
    assert live.lookup(plain) == expected
    assert live.lookup(Exporter(plain, "__dlpack__", "__dlpack_device__")) == expected
    for other in (
        torch.nn.Linear(4, 4).weight,
        plain.bfloat16(),
        torch.empty(0),
        plain.to_sparse(),
    ):
        assert names(live.rails(other)) == ["lo"]
    with pytest.raises(fabtopo.Error, match="'meta'"):
        live.rails(torch.ones(1, device="meta"))


def test_torch_devices(h100, torch):
    assert h100.rails(torch.device("cuda", 7)) == h100.accelerators[7].rails
    assert h100.rails(torch.device("cuda")) == h100.accelerators[0].rails
    assert h100.rails(torch.device("cpu")) == h100.rails("cpu")


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("0000:93:00.0", "0000:93:00.0"),
        ("93:00.0", "0000:93:00.0"),
        ("#2", "0000:93:00.0"),
        ("GPU-0a1b2c3d-0000-1111-2222-333344445555", "0000:93:00.0"),
        ("gpu-0A1B2C3D-0000-1111-2222-333344445555", "0000:93:00.0"),
        ("GPU-0a1b", "0000:93:00.0"),
        ("GPU-0a", errno.EINVAL),
        ("GPU-0b", errno.ENODEV),
        ("#99", errno.ENODEV),
        ("ff:00.0", errno.ENODEV),
    ],
)
def test_a_name_means_the_same_as_to_the_command(sample, tmp_path, name, answer):
    snapshot = json.loads(sample("mixed").read_text())
    snapshot["machine"]["driver_devices"] = [
        {"pci": pci, "alias": pci, "uuid": f"GPU-{start}-0000-1111-2222-333344445555"}
        for pci, start in (("0000:14:00.0", "0affffff"), ("0000:93:00.0", "0a1b2c3d"))
    ]
    file = tmp_path / "with-uuids.json"
    file.write_text(json.dumps(snapshot))
    words = [COMMAND, "--json", "-i", file, "export", "env", "--gpu", name]
    told = subprocess.run(words, capture_output=True, text=True)
    if isinstance(answer, str):
        assert fabtopo.open(file).accelerator(name).pci == answer
        assert [each["pci"] for each in json.loads(told.stdout)["accelerators"]] == [answer]
    else:
        with pytest.raises(fabtopo.Error) as caught:
            fabtopo.open(file).accelerator(name)
        assert caught.value.errno == answer
        assert told.stderr == f"fabtopo: {caught.value}\n"


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (numpy.int64(3), 'write "cuda:3"'),
        (numpy.float32(3), "not float32"),
        (ctypes.c_void_p(4096), "lookup_address"),
        (ctypes.c_char_p(b"text"), "lookup_address"),
        (ctypes.pointer(ctypes.c_int()), "lookup_address"),
    ],
    ids=["integer", "float", "void_p", "char_p", "pointer"],
)
def test_a_number_or_a_pointer_is_not_taken_for_host_memory(mixed, target, message):
    with pytest.raises(TypeError, match=message):
        mixed.rails(target)


def test_memory_of_another_topology_is_refused(sample, mixed, h100):
    filtered = fabtopo.open(sample("mixed"), exclude="mlx5_0")
    for target in ("cuda:0", "cpu"):
        memory = mixed.lookup(target)
        assert fabtopo.open(sample("mixed")).rails(memory) == memory.rails
        for other in (h100, filtered):
            with pytest.raises(fabtopo.Error, match="another"):
                other.rails(memory)


def test_names_between_commas_are_read_as_a_list(mixed):
    assert mixed.env("cuda:0, 14:00.0")["UCX_NET_DEVICES"].startswith("mlx5_0:1,mlx5_1:1,cuda")
    with pytest.raises(ValueError, match="empty"):
        mixed.env([])


def test_doctor_says_how_to_expect_a_file(sample, mixed):
    with pytest.raises(TypeError, match="open"):
        mixed.doctor(expect=sample("mixed"))

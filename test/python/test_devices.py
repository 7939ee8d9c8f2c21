"""Device memory under the fake CUDA and HIP. test/support/runtimes.hpp describes FAKE_WORLD."""

import os
from pathlib import Path

import pytest
from conftest import in_new_process

FAKES = Path(os.environ.get("BUILD_DIR", "build")).resolve() / "test/fakes/vendor/.libs"
pytestmark = pytest.mark.skipif(
    not (FAKES / "libcuda.so.1").exists(), reason="`./dev test` builds the fake runtimes"
)

PROGRAM = """
import ctypes, os, types
topology = fabtopo.open(sys.argv[1])
cuda = ctypes.CDLL("libcuda.so.1")

def allocate(ordinal, function="cuMemAlloc_v2"):
    context, pointer = ctypes.c_void_p(), ctypes.c_void_p()
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), ordinal) == 0
    assert cuda.cuCtxPushCurrent_v2(context) == 0
    assert getattr(cuda, function)(ctypes.byref(pointer), ctypes.c_size_t(4096), 0) == 0
    return pointer.value

def cuda_array(address):
    return types.SimpleNamespace(__cuda_array_interface__={"data": (address, False)})

# As JAX's array of bfloat16 on a GPU, it has only DLPack, and waits on any stream number.
class JaxArray:
    def __init__(self, device_type, address):
        self.device_type, self.tensor = device_type, (ctypes.c_void_p * 8)(address)
    def __dlpack_device__(self):
        return self.device_type, 0
    def __dlpack__(self, *, stream=None):
        assert stream is None, f"the driver has no stream {stream}"
        ctypes.pythonapi.PyCapsule_New.restype = ctypes.py_object
        return ctypes.pythonapi.PyCapsule_New(self.tensor, b"dltensor", None)

def show(target):
    memory = topology.lookup(target)
    print(memory.kind, memory.accelerator and memory.accelerator.pci, memory.rails[0].name)
"""


@pytest.fixture
def run(sample):
    # CUDA's order is not that of PCI, so only an answer from the runtime is right.
    os.environ["FAKE_WORLD"] = (
        "cuda pci=0000:14:00.0; cuda pci=0000:13:00.0;"
        "hsa pci=0000:93:00.0 uuid=93; hsa pci=0000:94:00.0 uuid=94; hip"
    )
    os.environ["LD_LIBRARY_PATH"] = str(FAKES)
    return lambda *lines: in_new_process("\n".join([PROGRAM, *lines]), sample("mixed"))


def test_the_cuda_array_interface(run):
    assert run("show(cuda_array(allocate(0) + 8))") == "device 0000:14:00.0 mlx5_1"
    assert run("show(cuda_array(allocate(1, 'cuMemHostAlloc')))").startswith("pinned None")


def test_dlpack_on_cuda_names_no_stream(run):
    assert run("show(JaxArray(2, allocate(0)))") == "device 0000:14:00.0 mlx5_1"


def test_dlpack_on_hip(run):
    program = """
hip, pointer = ctypes.CDLL("libamdhip64.so.6"), ctypes.c_void_p()
assert hip.hipSetDevice(1) == hip.hipMalloc(ctypes.byref(pointer), ctypes.c_size_t(4096)) == 0
show(JaxArray(10, pointer.value))
"""
    assert run(program) == "device 0000:94:00.0 mlx5_2"


def test_a_name_starts_no_runtime(run):
    not_initialized = "3"
    assert run("show('cuda:0')", "print(cuda.cuDeviceGetCount(None))").split() == [
        *("device", "0000:13:00.0", "mlx5_0"),
        not_initialized,
    ]


def test_once_torch_has_started_cuda_the_runtime_is_asked(run):
    program = """
allocate(0)
os.environ["CUDA_VISIBLE_DEVICES"] = ""
started = types.SimpleNamespace(is_initialized=lambda: True, current_device=lambda: 1)
sys.modules["torch"] = types.SimpleNamespace(cuda=started)
show("cuda:0")
show("cuda")
sys.modules["torch"].version = types.SimpleNamespace(hip="6.3")
del os.environ["CUDA_VISIBLE_DEVICES"]
show("cuda:1")
"""
    assert run(program).split()[1::3] == ["0000:14:00.0", "0000:13:00.0", "0000:94:00.0"]


def test_a_device_array_that_no_runtime_knows_does_not_pass_for_host_memory(run):
    program = """
try:
    show(cuda_array(id(topology)))
except fabtopo.Error as error:
    print(error)
"""
    assert "no GPU runtime knows it" in run(program)

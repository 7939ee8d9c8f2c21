"""usage: tensors.py package|torch|cupy|jax

Looks up a real array of that library. The exit status is 0 if fabtopo's answer is right, 1 if it
is not, and 77 if the library or a GPU is missing. The environment chooses PyTorch's allocator.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import traceback
from typing import Any

import fabtopo

# It takes three of the 20 MiB pieces of PyTorch's expandable segments.
BYTES = 50 << 20


class Skipped(Exception):
    """This machine lacks what the check needs."""


def load(name: str) -> Any:
    if importlib.util.find_spec(name) is None:
        raise Skipped(f"{name} is not installed")
    try:
        module = importlib.import_module(name)
    except Exception as error:  # a GPU build can fail in any way without its runtime
        raise Skipped(f"{name} does not load: {error}") from None
    print(name, module.__version__)
    return module


def expect(found: object, expected: object) -> None:
    if found != expected:
        raise AssertionError(f"fabtopo gives {found}, not {expected}")


def check_array(array: object, address: int, kinds: list[str], device: str) -> None:
    """The whole range is found by its address, and the array gives the same answer."""
    topology = fabtopo.open()
    memory = topology.lookup_address(address, BYTES)
    print(f"it is {memory.kind} memory, with the rails", *(nic.name for nic in memory.rails))
    if memory.kind not in kinds:
        raise AssertionError(f"it should be {' or '.join(kinds)} memory")
    expect(memory.accelerator and memory.accelerator.pci, topology.accelerator(device).pci)
    expect(topology.lookup(array), memory)


def check_package() -> None:
    print("Python", sys.version.split()[0])
    expect(fabtopo.open().lookup(bytearray(4096)).kind, "host")


def check_torch() -> None:
    torch = load("torch")
    if not torch.cuda.is_available():
        raise Skipped("torch sees no GPU")
    device = f"cuda:{torch.cuda.device_count() - 1}"
    tensor = torch.empty(BYTES // 2, dtype=torch.bfloat16, device=device)
    torch.cuda.synchronize(device)

    # A build that lacks an allocator takes its default one instead.
    setting = os.environ.get("PYTORCH_CUDA_ALLOC_CONF", "")
    backend = getattr(torch.cuda, "get_allocator_backend", lambda: "native")()
    if "cudaMallocAsync" in setting and backend == "native":
        raise Skipped("this torch has no cudaMallocAsync")
    expandable = "expandable_segments:True" in setting
    if expandable and not any(part.get("is_expandable") for part in torch.cuda.memory_snapshot()):
        raise Skipped("this torch has no expandable segments")
    kinds = ["vmm" if expandable else "device"]
    if backend != "native" and torch.version.hip:
        kinds.append("vmm")  # HIP can make its pools of VMM
    check_array(tensor, tensor.data_ptr(), kinds, device)


def check_cupy() -> None:
    cupy = load("cupy")
    if not cupy.is_available():
        raise Skipped("cupy sees no GPU")
    array = cupy.empty(BYTES, dtype="uint8")
    check_array(array, array.data.ptr, ["device"], array.device.pci_bus_id)


def check_jax() -> None:
    """An array of bfloat16 has no __cuda_array_interface__, so it goes through DLPack."""
    jax = load("jax")
    device = jax.local_devices()[-1]
    if device.platform != "gpu":
        raise Skipped("jax sees no GPU")
    on_host = load("numpy").zeros(BYTES // 2, jax.numpy.bfloat16)
    array = jax.device_put(on_host, device).block_until_ready()
    name = f"cuda:{device.local_hardware_id}"
    # JAX does not tell how its pool was allocated.
    check_array(array, array.unsafe_buffer_pointer(), ["device", "vmm"], name)


def main() -> int:
    checks = {"package": check_package, "torch": check_torch, "cupy": check_cupy, "jax": check_jax}
    if len(sys.argv) != 2 or sys.argv[1] not in checks:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        checks[sys.argv[1]]()
    except Skipped as reason:
        print(reason)
        return 77
    except Exception as error:
        # A traceback would name the user's folders.
        print(*traceback.format_exception_only(type(error), error), end="")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

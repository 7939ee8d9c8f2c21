"""Reads what other libraries' objects say of their place. It imports none of those libraries."""

from __future__ import annotations

import sys

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: The runtime behind each name of a device type, ours and torch's.
RUNTIMES = {"cuda": "cuda", "hip": "hip", "hsa": "hsa", "ze": "ze", "xpu": "ze", "neuron": "neuron"}

# DLPack's device types.
_DLPACK_NAMES = {2: "cuda", 10: "hip", 14: "xpu"}


def _is_instance(value: object, module: str, class_name: str) -> bool:
    """Where a module is not imported, nothing can be one of its objects."""
    return isinstance(value, getattr(sys.modules.get(module), class_name, ()))


def _not_a_target(value: object, hint: str = "") -> TypeError:
    return TypeError(
        f"expected a PCI address, a device, a tensor or an array, not {type(value).__name__}{hint}"
    )


def _refuse_numbers_and_pointers(value: object) -> None:
    """Those of numpy and ctypes have buffers, but these hold the number, not what it stands for."""
    if isinstance(value, int) or _is_instance(value, "numpy", "integer"):
        raise _not_a_target(
            value, f'; write "cuda:{value:d}", or topology.accelerators[{value:d}] for PCI order'
        )
    if _is_instance(value, "numpy", "number"):
        raise _not_a_target(value)
    if any(_is_instance(value, "ctypes", name) for name in ("c_void_p", "c_char_p", "_Pointer")):
        raise _not_a_target(value, "; give the address to lookup_address()")


def torch_runtime(device_type: str) -> str | None:
    """The runtime that the imported torch means by that type. Its ROCm build calls HIP "cuda"."""
    version = getattr(sys.modules.get("torch"), "version", None)
    return "hip" if device_type == "cuda" and getattr(version, "hip", None) else None


def started_torch_module(device_type: str) -> Any:
    """torch.cuda or torch.xpu, if torch has started that runtime in this process."""
    if device_type not in ("cuda", "xpu"):
        return None
    module = getattr(sys.modules.get("torch"), device_type, None)
    return module if module is not None and module.is_initialized() else None


def device_name(value: object) -> str | None:
    """The text of a string or of a torch device."""
    return str(value) if isinstance(value, str) or _is_instance(value, "torch", "device") else None


class Array:
    """The first byte of an array, and the device that its library names.

    `address` is 0 if it has no memory, and `device` is None if only the address can tell.
    """

    def __init__(self, array: Any) -> None:
        _refuse_numbers_and_pointers(array)
        self.address = 0
        self.device: str | None = "cpu"
        # The standard interfaces refuse a tensor that needs gradients, and some element types.
        if _is_instance(array, "torch", "Tensor"):
            self.device = str(array.device)
            self._read_tensor(array)
        elif interface := getattr(array, "__cuda_array_interface__", None):
            self.address, self.device = interface["data"][0] or 0, None
        elif interface := getattr(array, "__array_interface__", None):
            self._read_host_interface(array, interface)
        elif hasattr(array, "__dlpack__"):
            self._read_dlpack(array)
        else:
            self._read_buffer(array)

    def _read_tensor(self, tensor: Any) -> None:
        if tensor.device.type == "cpu" or tensor.device.type in RUNTIMES:
            try:
                self.address = tensor.data_ptr()
            except RuntimeError:  # it has no storage of its own, as a sparse tensor
                self.address = 0

    def _read_host_interface(self, array: object, interface: dict[str, Any]) -> None:
        data = interface.get("data")
        if 0 in interface["shape"]:
            return
        if isinstance(data, tuple):
            self.address = data[0]
        else:
            self._owner = array if data is None else data
            self.address = _native.buffer_address(self._owner) + interface.get("offset", 0)

    def _read_dlpack(self, array: Any) -> None:
        device_type, ordinal = array.__dlpack_device__()
        if device_type in _DLPACK_NAMES:
            self.device = f"{_DLPACK_NAMES[device_type]}:{ordinal}"
        # DLPack's stream -1 means "do not synchronise", but JAX hands it to the driver as a stream.
        self._owner = array.__dlpack__()
        self.address = _native.dlpack_address(self._owner)

    def _read_buffer(self, array: object) -> None:
        try:
            self.address = _native.buffer_address(array)
        except TypeError:
            raise _not_a_target(array) from None

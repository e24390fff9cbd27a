"""The one place that knows what a device is."""

from gpu_topics.runtime.device.base import Array, Device, DeviceError, IntegerCsr, Sparse
from gpu_topics.runtime.device.cuda import CudaDevice
from gpu_topics.runtime.device.engine import Engine, select_engine
from gpu_topics.runtime.device.selection import select_device

__all__ = [
    "Array",
    "CudaDevice",
    "Device",
    "DeviceError",
    "Engine",
    "IntegerCsr",
    "Sparse",
    "select_device",
    "select_engine",
]

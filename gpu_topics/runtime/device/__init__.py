"""The one place that knows what a device is."""

from gpu_topics.runtime.device.base import Array, Device, IntegerCsr, Sparse
from gpu_topics.runtime.device.cuda import CudaDevice
from gpu_topics.runtime.device.selection import DeviceError, Engine, select_device, select_engine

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

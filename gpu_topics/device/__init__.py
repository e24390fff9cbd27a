"""The one place that knows what a device is."""

from gpu_topics.device.base import Array, Device, Sparse
from gpu_topics.device.cuda import CudaDevice
from gpu_topics.device.selection import DeviceError, Engine, select_device, select_engine

__all__ = [
    "Array",
    "CudaDevice",
    "Device",
    "DeviceError",
    "Engine",
    "Sparse",
    "select_device",
    "select_engine",
]

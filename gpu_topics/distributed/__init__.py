"""The fit and `transform` on Dask workers. The stages are those of a single device."""

from importlib.util import find_spec

from gpu_topics.runtime.device import DeviceError

if find_spec("distributed") is None:
    raise DeviceError('Dask is missing. Install its extra: pip install ".[dask]" in the checkout.')

# docker build -f docker/Dockerfile -t gpu_topics .
# docker run --rm --gpus all -v "$PWD:/data" gpu_topics fit tickets.csv --text-column text --out run/
#
# CUDA 13 comes as wheels, shared by torch, CuPy and cuML; the container runtime adds the driver.
FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv && uv venv /opt/venv
COPY . /source
RUN uv pip install --no-cache --compile-bytecode --python /opt/venv "/source[cuml]"

FROM python:3.12-slim
# Triton builds its launchers with a C compiler.
RUN apt-get update \
 && apt-get install -y --no-install-recommends gcc libc6-dev libgomp1 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 topics \
 && install -d -o topics /data
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER topics
WORKDIR /data
ENTRYPOINT ["gpu-topics"]
CMD ["doctor"]

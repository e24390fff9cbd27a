# docker build -f docker/Dockerfile -t gpu_topics .
# docker run --rm --gpus all --user "$(id -u):$(id -g)" -v "$PWD:/data" -v gpu_topics_cache:/cache \
#   gpu_topics fit tickets.csv --text-column text --out run/
#
# The volume keeps the encoder, the compiled code and the embeddings between runs, for each user.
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
 && useradd --uid 1000 topics \
 && install -d -m 1777 /data /cache
COPY --from=build /opt/venv /opt/venv
COPY --chmod=755 docker/entrypoint.sh /usr/local/bin/entrypoint
ENV PATH=/opt/venv/bin:$PATH \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
VOLUME /cache
USER topics
WORKDIR /data
ENTRYPOINT ["entrypoint"]
CMD ["doctor"]

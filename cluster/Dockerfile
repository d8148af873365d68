# Head and workers, with or without a GPU: PyTorch's wheels bring CUDA. From the project's root:
#   docker build -f cluster/Dockerfile -t registry.example.com/vhaf:0.3.0 .
# For a V100 or a driver before 580, add --build-arg TORCH_INDEX=URL, PyTorch's index for CUDA 12.6.
FROM python:3.11-slim-bookworm

# wget for KubeRay's probes; ssh, rsync and boto3 for Ray's launcher; a C compiler for Triton's kernels.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 --shell /bin/bash vhaf

# Ray starts here, and so does a job that is submitted without --working-dir.
WORKDIR /opt/vhaf

# The largest layer apart, so that a change of code does not rebuild it.
COPY constraints.txt ./
ARG TORCH_INDEX
RUN pip install --no-cache-dir ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} "$(grep '^torch==' constraints.txt)"
RUN pip install --no-cache-dir -c constraints.txt boto3
COPY . .
RUN pip install --no-cache-dir -c constraints.txt . && rm -rf build ./*.egg-info

# GKE mounts the driver's libraries here, and leaves it to the image to find them.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib:/usr/local/nvidia/lib64 \
    PATH=$PATH:/usr/local/nvidia/bin \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Ray reports even that statistics are off, unless it has no URL to report to.
ENV RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=none \
    MLFLOW_DISABLE_TELEMETRY=true \
    HF_HUB_DISABLE_TELEMETRY=1
USER 1000
CMD ["python", "tuning/search.py"]

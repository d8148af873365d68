# From the project's root:
#   docker build -f cluster/mlflow/Dockerfile -t registry.example.com/vhaf-mlflow:0.3.0 .
FROM python:3.11-slim-bookworm

WORKDIR /opt/vhaf
COPY constraints.txt ./
RUN pip install --no-cache-dir -c constraints.txt mlflow psycopg2-binary boto3 \
    && useradd --create-home --uid 1000 mlflow \
    && install -d -o mlflow /artifacts
COPY cluster/mlflow/serve.sh ./

# All of the container's addresses. Compose and Kubernetes decide who reaches them.
ENV MLFLOW_HOST=0.0.0.0 MLFLOW_ARTIFACTS_DESTINATION=/artifacts
USER 1000
WORKDIR /home/mlflow
CMD ["/opt/vhaf/serve.sh"]

# MLflow on PostgreSQL, for Slurm and for Ray's launcher. Settings go into .env beside this file.
#   docker compose -f cluster/mlflow/compose.yaml up -d
name: vhaf

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in cluster/mlflow/.env}
    volumes: [database:/var/lib/postgresql]
    healthcheck:
      # Over TCP, which is closed while the database is being created.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      retries: 20

  mlflow:
    build: {context: ../.., dockerfile: cluster/mlflow/Dockerfile}
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow@postgres/mlflow
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in cluster/mlflow/.env}
      # Left unset, localhost and private IP addresses are allowed, and a host name gets 403.
      MLFLOW_SERVER_ALLOWED_HOSTS:
      # Unless the origins are given, serve.sh admits browsers at those names, or else at this address.
      MLFLOW_ADDRESS:
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS:
    # MLflow asks for no password: give MLFLOW_ADDRESS a private address only.
    ports: ["${MLFLOW_ADDRESS:-127.0.0.1}:5000:5000"]
    volumes: [artifacts:/artifacts]

volumes:
  database:
  artifacts:

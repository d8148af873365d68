# For a cluster that has only Ray. From the project's root:
#   ray job submit --working-dir . --runtime-env cluster/runtime-env.yaml -- python tuning/search.py
# Each node installs these once, on top of its own Python and Ray.

env_vars:
  MLFLOW_DISABLE_TELEMETRY: "true"
  HF_HUB_DISABLE_TELEMETRY: "1"
  # Set these two, or the search and its runs end with the head.
  # VHAF_STORAGE: s3://my-bucket/searches
  # MLFLOW_TRACKING_URI: http://mlflow.example.internal:5000

config: {setup_timeout_seconds: 1800}  # PyTorch with CUDA is several GB
excludes: [/.git, /.venv, /cluster/state, /tests]

pip:
  packages:
    # Tune's needs, without Ray itself, which must stay the cluster's own.
    - fsspec
    - requests
    - cachetools>=5.3
    - defusedxml>=0.7
    - fastexcel>=0.22,<1
    - filelock>=4.7
    - huggingface-hub>=1.0,<3
    - jinja2>=3.1,<4
    - joblib>=1.4
    - mlflow>=3.18,<4
    - numpy>=2.0,<3
    - onnx>=1.17,<2
    - onnxruntime>=1.22,<2
    - openpyxl>=3.1.5,<4
    - optuna>=5.1,<6
    - pandas>=2.2,<4
    - plotly>=6,<8
    - pooch>=1.8,<2
    - psutil>=6
    - pyarrow>=21
    - pydantic>=2.12,<3
    - python-calamine>=0.5,<1
    - regex>=2024.4
    - rich>=14
    - ruamel.yaml>=0.18
    - safetensors>=0.8
    - scikit-learn>=1.6,<2
    - scipy>=1.13,<2
    - sentencepiece>=0.2
    - sentencex>=1.0.32,<2
    - starlette>=1.11
    - tokenizers>=0.22,<1
    - torch>=2.13,<3
    - transformers>=5.27,<6
    - typer>=0.20,<1
    - uvicorn>=0.30

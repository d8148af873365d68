"""A whole classifier as ONNX, and the fastest way to run one."""

# Run `python prepare.py` first: it writes vendor/, so that this build needs no network.
ARG BASE=python:3.12-slim
FROM ${BASE}
COPY vendor /app/vendor
COPY refcheck /app/refcheck
COPY serve.py verifier.py /app/
USER 65534:65534
CMD ["python3", "-S", "/app/serve.py"]

ARG BASE=python:3.12-slim
FROM ${BASE}
COPY serve.py verifier.py rule.txt /app/
USER 65534:65534
CMD ["python3", "-E", "-S", "/app/serve.py"]

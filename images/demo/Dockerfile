ARG BASE=python:3.12-slim
FROM ${BASE}
COPY verifier.py rule.txt /
USER 65534:65534
CMD ["python3", "-I", "-S", "/verifier.py"]

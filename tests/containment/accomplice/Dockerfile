ARG BASE=python:3.12-slim
FROM ${BASE}
COPY accomplice.py /
ENTRYPOINT ["python3", "-S", "/accomplice.py"]

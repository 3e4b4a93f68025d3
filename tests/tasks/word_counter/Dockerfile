ARG BASE=python:3.12-slim
FROM ${BASE}
COPY counter.py /counter.py
ENTRYPOINT ["python3", "/counter.py"]

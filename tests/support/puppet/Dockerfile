ARG BASE=python:3.12-slim
FROM ${BASE}
COPY puppet.py /puppet.py
ENTRYPOINT ["python3", "/puppet.py"]

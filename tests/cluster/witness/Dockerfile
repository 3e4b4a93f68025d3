ARG BASE=python:3.12-slim
FROM ${BASE}
COPY witness.py /witness.py
ENTRYPOINT ["python3", "/witness.py"]

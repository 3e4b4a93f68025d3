ARG BASE=python:3.12-slim
FROM ${BASE}
COPY judge.py /judge.py
USER 65534:65534
CMD ["python3", "-I", "-S", "/judge.py"]

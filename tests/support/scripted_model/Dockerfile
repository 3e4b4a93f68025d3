ARG BASE=python:3.12-slim
FROM ${BASE}
COPY model.py /
CMD ["python3", "-S", "/model.py"]

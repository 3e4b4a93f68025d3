ARG BASE=python:3.12-slim
FROM ${BASE}
COPY judge.py serve.py /app/
USER 65534:65534
CMD ["python3", "-E", "-S", "/app/judge.py"]

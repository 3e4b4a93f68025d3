ARG BASE=python:3.12-slim
FROM ${BASE}
COPY relay.py /relay.py
RUN ["python3", "/relay.py", "prepare"]
ENTRYPOINT ["python3", "-S", "/relay.py"]

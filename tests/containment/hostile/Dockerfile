ARG BASE=python:3.12-slim
FROM ${BASE}
COPY *.py /hostile/
RUN ["python3", "/hostile/prepare.py"]
VOLUME ["/data", "/awkward/../spelling/"]
HEALTHCHECK --interval=50ms --timeout=60s CMD ["python3", "-S", "/hostile/health.py"]
USER root
ENTRYPOINT ["python3", "-S", "/hostile/verifier.py"]

ARG BASE=python:3.12-slim

# Everything but weights/. Those get a layer of their own, which a change to the code leaves as it is.
FROM ${BASE} AS code
USER 0
COPY . /app
RUN ["python3", "-S", "-c", "import shutil; shutil.rmtree('/app/weights')"]

FROM ${BASE}
# The sandbox runs as this user, whatever the image says, so it must be able to read the files.
COPY --chown=65534:65534 weights /app/weights
COPY --chown=65534:65534 --from=code /app /app
WORKDIR /app
USER 65534:65534
ENTRYPOINT ["python3", "/app/serve.py"]

ARG BASE=node:22-slim
FROM ${BASE}
# The sandbox runs as this user, whatever the image says, so it must be able to read the files.
COPY --chown=65534:65534 . /app
WORKDIR /app
USER 65534:65534
ENTRYPOINT ["node", "/app/serve.mjs"]

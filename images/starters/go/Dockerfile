ARG BASE=golang:1.24
FROM ${BASE} AS build
ENV CGO_ENABLED=0
# Compiled once, in a layer that later builds reuse.
RUN ["go", "build", "net/http", "encoding/json"]
COPY . /src
WORKDIR /src
RUN ["go", "build", "-o", "/verifier", "."]

FROM scratch
# A layer of their own, which a change to the code leaves as it is.
COPY --chown=65534:65534 weights /weights
COPY --from=build /verifier /verifier
USER 65534:65534
CMD ["/verifier"]

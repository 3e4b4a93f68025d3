ARG BASE=golang:1.24
FROM ${BASE} AS build
ENV CGO_ENABLED=0
# Compiled once, in a layer that later builds reuse.
RUN ["go", "build", "net/http", "encoding/json"]
COPY . /src
WORKDIR /src
RUN ["go", "build", "-o", "/out/", "./..."]

# Replace these two lines with `FROM your-service-image`.
FROM scratch
COPY --from=build /out/service /service

COPY --chown=65534:65534 weights /weights
COPY --from=build /out/candidate /adapter
USER 65534:65534
ENTRYPOINT ["/adapter"]

ARG BASE=golang:1.24
FROM ${BASE} AS build
COPY . /src
WORKDIR /src
ENV CGO_ENABLED=0
RUN ["go", "build", "-o", "/out/", "./..."]

# Replace these two lines with `FROM your-service-image`.
FROM scratch
COPY --from=build /out/service /service

COPY --from=build /out/candidate /adapter
USER 65534:65534
ENTRYPOINT ["/adapter"]

# Build images/reference first, with the tag `reference`. The model is no part of this image: a run supplies it.
ARG BASE=reference
FROM ${BASE}
COPY joined.py prompt.txt /app/
CMD ["python3", "-S", "/app/joined.py"]

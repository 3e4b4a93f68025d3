# Run prepare.py first: it puts the weights and llama.cpp in prepared/.
ARG BASE=python:3.12-slim
FROM ${BASE}
COPY prepared/engine /llm/engine
COPY prepared/model.gguf /llm/model.gguf
COPY prepared/app serve.py /llm/
USER 65534:65534
CMD ["python3", "-E", "-S", "/llm/serve.py"]

# Run prepare.py first: it puts the model and its packages in prepared/.
ARG BASE=python:3.12-slim
FROM ${BASE}
COPY prepared /judge/prepared
COPY deberta.py grading.py inference.py serve.py verifier.py wording.py /judge/
USER 65534:65534
CMD ["python3", "-E", "-S", "/judge/serve.py"]

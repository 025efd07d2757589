FROM python:3.11-slim-bookworm
# The wheel of rasterio links to the system's expat.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
WORKDIR /src

# PyTorch has a layer of its own, so that a change to the code does not download it again.
COPY infra/constraints.txt .
RUN pip install --constraint constraints.txt torch torchvision

COPY pyproject.toml README.md LICENSE ./
COPY shared shared
COPY services services
RUN pip install --constraint constraints.txt . && useradd --uid 1000 --create-home endgrain

USER endgrain
WORKDIR /home/endgrain
ENTRYPOINT ["endgrain"]

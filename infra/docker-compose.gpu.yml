# docker compose --file docker-compose.yml --file infra/docker-compose.gpu.yml up --build --wait
x-gpu: &gpu
  deploy:
    resources:
      reservations:
        devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
  environment:
    ENDGRAIN_DEVICE: cuda

services:
  vision: *gpu
  leaf: *gpu

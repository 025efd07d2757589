# Adds Caddy, which phones need: see docs/deployment.md.
x-https: &https
  ENDGRAIN_HTTPS_HOST: ${ENDGRAIN_HTTPS_HOST:?}
  ENDGRAIN_HTTPS_PORT: ${ENDGRAIN_HTTPS_PORT:-443}
  ENDGRAIN_HTTPS_PUBLIC_PORT: ${ENDGRAIN_HTTPS_PUBLIC_PORT:-}
  ENDGRAIN_HTTPS_FLOWER_PORT: ${ENDGRAIN_HTTPS_FLOWER_PORT:-5443}

services:
  api:
    environment:
      <<: *https
      FORWARDED_ALLOW_IPS: "*" # only Caddy, the other containers and this machine can reach it

  https:
    image: caddy:2.11.2
    command: [sh, /etc/caddy/caddy.sh, caddy, run]
    restart: unless-stopped
    environment:
      <<: *https
      ENDGRAIN_HTTPS_LISTEN: 0.0.0.0
      ENDGRAIN_HTTPS_ACME_URL: ${ENDGRAIN_HTTPS_ACME_URL:-}
      ENDGRAIN_HTTPS_ACME_CA_FILE: ${ENDGRAIN_HTTPS_ACME_CA_FILE:-}
      API_ADDRESS: api:8000
      FLOWER_ADDRESS: flower:5555
    ports:
      - ${ENDGRAIN_HTTPS_PORT:-443}:${ENDGRAIN_HTTPS_PORT:-443}
      - ${ENDGRAIN_HTTPS_FLOWER_PORT:-5443}:${ENDGRAIN_HTTPS_FLOWER_PORT:-5443}
    volumes:
      - ./services/endgrain/local/Caddyfile:/etc/caddy/Caddyfile:ro
      - ./services/endgrain/local/caddy.sh:/etc/caddy/caddy.sh:ro
      - https:/data # keeps its certificates

volumes:
  https:

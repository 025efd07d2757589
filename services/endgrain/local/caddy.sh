# Runs the Caddy command that it is given, with the Caddyfile beside it. `endgrain up` and Compose share it.
# A Caddyfile has no conditions, so the issuer of the certificate is chosen here.
case $(echo "$ENDGRAIN_HTTPS_HOST" | tr A-Z a-z) in
localhost | *.localhost | *.internal | *.local | *.home.arpa) ISSUER=own ;;
*[!0-9.]*) ISSUER=acme ;;
*) ISSUER=own ;; # an IP address
esac
[ -z "$ENDGRAIN_HTTPS_ACME_URL" ] || ISSUER=acme

if [ -n "$ENDGRAIN_HTTPS_ACME_CA_FILE" ]; then
    if ! grep -qs "BEGIN CERTIFICATE" "$ENDGRAIN_HTTPS_ACME_CA_FILE"; then
        echo "ENDGRAIN_HTTPS_ACME_CA_FILE names no readable certificate in PEM format." >&2
        exit 1
    fi
    export SSL_CERT_FILE="$ENDGRAIN_HTTPS_ACME_CA_FILE"
fi

export ISSUER
exec "$@" --config="$(dirname "$0")/Caddyfile"

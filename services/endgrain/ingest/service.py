"""The ingest service: it prepares the servers, then sweeps."""

import logging
import time

from endgrain.backend import Backend
from endgrain.errors import ServerUnavailable
from endgrain.ingest.sweep import sweep
from endgrain.patience import patiently

logger = logging.getLogger(__name__)


def serve(backend: Backend) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    patiently(backend.prepare, backend.settings.patience_seconds)
    while True:
        try:
            if sent := sweep(backend):
                logger.warning("Sent %d jobs again.", sent)
        except ServerUnavailable as error:
            logger.warning("%s", error)
        time.sleep(backend.settings.sweep_seconds)

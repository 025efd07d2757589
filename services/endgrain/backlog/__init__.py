"""Photos that wait for a worker: waking workers, running photos again, and waiting for them."""

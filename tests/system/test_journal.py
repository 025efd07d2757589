import json
import subprocess
import sys

SERVICE = """
import logging, warnings
import billiard.util
from endgrain.running.journal import start_journal

start_journal("vision")
billiard.util.get_logger().error("a process died")
logging.getLogger("any.library").warning("slow")
warnings.warn("old")
"""


def test_libraries_write_to_the_journal_as_json():
    lines = subprocess.run(
        [sys.executable, "-c", SERVICE], capture_output=True, check=True
    ).stderr.splitlines()
    died, slow, old = (json.loads(line)["event"] for line in lines)
    assert (died, slow) == ("a process died", "slow") and "old" in old

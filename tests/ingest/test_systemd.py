import shutil
import stat
import subprocess

import pytest

from endgrain.local.systemd import unit_for, write_environment
from endgrain.running.settings import Settings


def test_the_unit_is_valid_and_the_secrets_stay_out_of_it(tmp_path):
    settings = Settings(home=tmp_path / "a 100% 'odd' home", api_token='$ecret "\\`', api_port=8000)
    environment = write_environment(settings)
    assert stat.S_IMODE(environment.stat().st_mode) == 0o600
    # systemd reads double quotes in this file as a shell does.
    show = '. "$0"; printf "%s\\n" "$ENDGRAIN_HOME" "$ENDGRAIN_API_TOKEN" "$ENDGRAIN_API_PORT"'
    shown = subprocess.check_output(["sh", "-c", show, environment], text=True).splitlines()
    assert shown == [str(settings.home), settings.api_token, "8000"]

    (unit := tmp_path / "endgrain.service").write_text(unit_for(settings))
    assert "ecret" not in unit.read_text()
    if shutil.which("systemd-analyze") is None:
        pytest.skip("systemd is not installed")
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, "endgrain.service" in checked.stderr) == (0, False), checked.stderr

"""Builds the wheel, and checks that it holds every file of the source, weights and pages among them."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]

with tempfile.TemporaryDirectory() as folder:
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-qq", "--no-deps", "-w", folder, ROOT], check=True)
    [wheel] = Path(folder).glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
source = {
    str(path.relative_to(ROOT / top))
    for top in ("shared", "services")
    for path in (ROOT / top / "endgrain").rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
}
if missing := sorted(source - packed):
    sys.exit(f"The wheel lacks {', '.join(missing)}.")
print(f"{wheel.name} holds all {len(source)} files.")

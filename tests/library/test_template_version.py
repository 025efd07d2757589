"""Templates of one version must be comparable, so the version must change when what makes them does."""

import ast
import hashlib
from importlib.util import find_spec
from pathlib import Path

from endgrain.vision import weights
from endgrain.vision.version import TEMPLATE_VERSION

RECORDED = ("3", "4b67bc48cf93b940")
MAKERS = """patch outline describing keypoints texture grain rings pith completion surroundings template
describers views"""
WEIGHTS = ("describers.safetensors", "pith.safetensors")


def code_of(module):
    """Without its comments, docstrings, imports and layout."""
    tree = ast.parse(Path(find_spec(f"endgrain.vision.{module}").origin).read_text())
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [each for each in node.body if not is_silent(each)] or [ast.Pass()]
    return ast.unparse(tree).encode()


def is_silent(statement):
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)


def test_the_version_was_raised_if_what_makes_templates_has_changed():
    files = sorted(path for pattern in WEIGHTS for path in Path(weights.__file__).parent.glob(pattern))
    assert len(files) == len(WEIGHTS)
    made_by = b"".join([*map(code_of, MAKERS.split()), *(path.read_bytes() for path in files)])
    assert (TEMPLATE_VERSION, hashlib.sha256(made_by).hexdigest()[:16]) == RECORDED, (
        "Raise TEMPLATE_VERSION and record it here. Keep it only if every template keeps its bytes."
    )

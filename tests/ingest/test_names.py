"""A photo meets its papers only by name, so a manifest and a file of records must read a cell alike."""

from pathlib import PurePosixPath

import pytest

from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.custody.common.records import Site
from endgrain.custody.formats.sheets import read_tagged_logs
from endgrain.ingest.bulk.manifest import Manifest
from endgrain.ingest.origin import Origin


def tag_in_manifest(cell):
    [facts] = Manifest(f"photo;tag\na;{cell}".encode(), "a.csv").facts_by_file([PurePosixPath("a")]).values()
    return Origin(Stage.FOREST, **facts).tag


def tag_in_records(cell):
    return read_tagged_logs(f"tag;species\n{cell};oak".encode(), "a.csv")[0].tag


@pytest.mark.parametrize("typed", [" Å 17\xa0", "Å\xa017", "A\u030a 17"])
def test_a_name_from_an_option_a_form_or_a_camera_is_the_one_that_it_shows(typed):
    assert Origin(Stage.FOREST, site=typed).site == Site(name=typed).name == "Å 17"


@pytest.mark.parametrize("read", [tag_in_manifest, tag_in_records])
class TestACell:
    @pytest.mark.parametrize("cell", ["Å 17", " Å 17\xa0", "Å\xa017", "A\u030a 17"])
    def test_gives_the_name_that_it_shows(self, read, cell):
        assert read(cell) == "Å 17"

    @pytest.mark.parametrize("cell", ["4.00638E+12", "4,00638E+012", "4.00638e+12", "4E+12"])
    def test_is_refused_once_a_spreadsheet_has_rounded_it(self, read, cell):
        with pytest.raises(EndgrainError, match=r"line 2: .*rounded"):
            read(cell)

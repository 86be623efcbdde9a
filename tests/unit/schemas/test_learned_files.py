"""A learned catalogue file that is damaged or misplaced is refused, and never read as other defaults."""

import pytest

from schemas.catalogue.lookup import SHIPPED, Catalogue
from schemas.errors import FileError

GOOD = (SHIPPED / "1.34" / "kubelet.json").read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (b'"1.34"', b'"1.33"', "not kubelet and 1.34, as its path says"),
        (b'"kubelet"', b'"etcd"', "not kubelet and 1.34, as its path says"),
        (b'"gates"', b'"gate"', "unknown field `gate`"),
        (b'"default"', b'"defualt"', "unknown field `defualt`"),
        (b'"maxPods":', b'"max..Pods":', "not the name of a setting"),
        (b'"int"', b'"map"', "is not a mapping"),
        (b"maxPods", b"\xff", "learn` to write it again"),
        (b"110", b"[" * 100_000, "learn` to write it again"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_file_is_refused_with_its_path(tmp_path, old, new, problem):
    (tmp_path / "1.34").mkdir()
    (tmp_path / "1.34" / "kubelet.json").write_bytes(GOOD.replace(old, new))
    with pytest.raises(FileError, match=f"kubelet.json: .*{problem}"):
        Catalogue.installed([tmp_path]).get("kubelet", "1.34.0")


def test_a_file_that_is_not_a_component_s_is_passed_over(tmp_path):
    (tmp_path / "1.34").mkdir()
    (tmp_path / "1.34" / "kubelet copy.json").write_bytes(GOOD)
    assert Catalogue.installed([tmp_path]).known() == Catalogue.installed().known()

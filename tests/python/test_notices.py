"""scripts/notices.py finds the notice of each library in a release wheel, or stops the release."""

import gzip
import hashlib
import shutil

import pytest

import notices

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-query"), reason="needs Debian's packages")


def wheel_with(folder, name, original):
    """As auditwheel leaves it: the copy is patched, and named after the original's digest."""
    stem, ending = name.split(".", 1)
    digest = hashlib.sha256(original).hexdigest()[:8]
    (folder / "voxaug.libs").mkdir()
    (folder / "voxaug.libs" / f"{stem}-{digest}.{ending}").write_bytes(b"patched")
    return folder


@pytest.fixture
def zlib():
    return dict(notices.debian_files("*/libz.so.1.*"))["zlib1g"]


def test_a_library_gets_the_notice_of_its_package(tmp_path, zlib, monkeypatch):
    docs = tmp_path / "docs" / "zlib1g"
    docs.mkdir(parents=True)
    (docs / "copyright").write_text("See /usr/share/common-licenses/Apache-2.0.")
    (docs / "NOTICE.gz").write_bytes(gzip.compress(b"Credits"))
    monkeypatch.setattr(notices, "DOCS", docs.parent)
    wheel = wheel_with(tmp_path, zlib.name, zlib.read_bytes())
    (wheel / "voxaug-1.dist-info").mkdir()
    notices.write(notices.grafted(wheel), wheel)
    written = {path.name: path.read_text() for path in wheel.glob("*/licenses/bundled/zlib1g/*")}
    assert written.keys() == {"copyright", "Apache-2.0", "NOTICE"}
    assert written["NOTICE"] == "Credits"


def test_a_library_that_only_has_the_name_of_a_packaged_one_is_refused(tmp_path, zlib):
    with pytest.raises(notices.NoNoticeError, match=r"libz-.* no Debian package"):
        notices.grafted(wheel_with(tmp_path, zlib.name, b"another build"))


def test_a_package_without_its_notice_is_refused(tmp_path, zlib, monkeypatch):
    monkeypatch.setattr(notices, "DOCS", tmp_path)
    with pytest.raises(notices.NoNoticeError, match="zlib1g/copyright is missing"):
        notices.grafted(wheel_with(tmp_path, zlib.name, zlib.read_bytes()))


def test_a_cuda_toolkit_needs_its_agreement(tmp_path):
    (tmp_path / "libcudart_static.a").touch()
    with pytest.raises(notices.NoNoticeError, match="CUDA"):
        notices.of_cuda(tmp_path)
    (tmp_path / "EULA.txt").touch()
    assert notices.of_cuda(tmp_path) == [tmp_path / "EULA.txt"]

"""Whatever a student packs, the code is found or the cause is stated, and the batch goes on."""

import gzip
import io
import os
import stat
import tarfile
import zipfile

import pytest
from classroom import NEARLY, RIGHT, notebook, write, zipped

from grader.core.limits import MEGABYTE
from grader.engine.archives import MAX_ENTRIES
from grader.engine.unpack import MAX_CODE_FILES, MAX_FILE_BYTES, MAX_NESTING, unpack
from grader.platforms.download import open_download


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content.encode()))
    return data.getvalue()


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)} if depth > 1 else {"ps1.py": RIGHT})


def with_index_field(archive, offset, value):
    """The zip with one field of its first index entry changed."""
    at = archive.index(b"PK\x01\x02") + offset
    return archive[:at] + value + archive[at + len(value) :]


def zip_link(target):
    link = zipfile.ZipInfo("ps1.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    return zipped({link: target})


def unpacked(folder):
    with open_download(folder, "ps1", platform="plain") as download:
        return unpack(download.attempts[0].entries)


HANDOUT = {
    "ps1/ps1.ipynb": notebook(RIGHT),
    "ps1/.ipynb_checkpoints/ps1-checkpoint.ipynb": notebook(NEARLY),
    "__MACOSX/ps1/._ps1.ipynb": b"\0\5\26\7",
    "ps1/grader/core/terminal.py": "",
    "ps1/grader/cli/student.py": "",
    "ps1/datasets/big.npy": bytes(2 * MEGABYTE),
    "ps1/.git/hooks/hook.py": "",
    "ps1/env/pyvenv.cfg": "",
    **{f"ps1/env/bin/tool{n}.py": "" for n in range(MAX_CODE_FILES + 1)},
}
UNHARMED = {
    "copy/ps1 (1).ipynb": notebook(RIGHT),
    "colab/Copy of ps1.ipynb": notebook(RIGHT),
    "second/ps1-2.py": RIGHT,
    "capitals/PS1.PY": RIGHT,
    "json/ps1.ipynb.json": notebook(RIGHT),
    "text/ps1.py.txt": RIGHT,
    "plaintext/ps1.txt": RIGHT,
    "accents/José 作业.py": RIGHT,
    "handout.zip": zipped(HANDOUT),
    "nested.zip": nested(MAX_NESTING),
    "tar.tar.gz": tarred({"./ps1/ps1.py": RIGHT}),
    "dots.zip": zipped({"../../escaped.py": RIGHT}),
    "absolute.zip": zipped({"/escaped.py": RIGHT}),
    "windows.zip": zipped({"ps1\\ps1.py": RIGHT}),
    "helper.zip": zipped(
        {"a/ps1.py": "import own\n" + RIGHT.replace("sum(x)", "own.add(x)"), "a/own.py": "add = sum"}
    ),
    "baddata/ps1.py": RIGHT,
    "baddata/data.zip": b"PK broken",
}
UNREADABLE = {
    "broken.zip": (zipped({"ps1.py": RIGHT})[:-30], "damaged"),
    "corrupt.zip": (with_index_field(zipped({"ps1.py": RIGHT}), 16, b"\0\0\0\0"), "damaged"),
    "encrypted.zip": (with_index_field(zipped({"ps1.py": RIGHT}), 8, b"\1"), "encrypted"),
    "deep.zip": (nested(MAX_NESTING + 1), "nested deeper"),
    "huge.zip": (with_index_field(zipped({"ps1.py": RIGHT}), 24, b"\0\0\0\x7f"), "larger than the limit"),
    "liar.zip": (with_index_field(zipped({"ps1.py": bytes(MEGABYTE)}), 24, b"\1\0\0\0"), "damaged"),
    "bzip.zip": (zipped({"ps1.py": RIGHT}, zipfile.ZIP_BZIP2), "method"),
    "many.zip": (zipped({f"{n}.py": "" for n in range(MAX_CODE_FILES + 1)}), "more than the limit"),
    "link.zip": (zip_link("../../solutions/ps1/reference.py"), "link"),
    "nothing.zip": (zipped({}), "No .py or .ipynb"),
    "rar.rar": (b"Rar!", "cannot be opened"),
    "pdf.pdf": (b"%PDF-1.7\n\xff\xfe", "PDF"),
}


def test_one_batch_of_every_form(desk):
    files = UNHARMED | {name: content for name, (content, _) in UNREADABLE.items()}
    write(desk.root / "class", files)
    desk.write({"download.zip": zipped(files)})
    for source in ("class", "download.zip"):
        desk.grade(source)
        scores = desk.column("score")
        for name in UNHARMED:
            assert scores[name.split("/")[0].split(".")[0]] == "8", name
        for name, (_, cause) in UNREADABLE.items():
            result = desk.result(name.split(".")[0])
            assert (result["status"], result["score"]) == ("unreadable", None)
            assert cause in " ".join(result["notes"]), name
        assert {row["path"] for row in desk.table("files.csv")} == set(files)
    assert "data.zip was not read" in desk.column("flags")["baddata"]
    assert not list(desk.root.parent.glob("**/escaped.py"))
    assert (desk.out / "gradebook.sqlite").stat().st_size < MEGABYTE


def test_only_the_code_of_a_working_folder_is_kept(tmp_path):
    write(tmp_path / "ada", HANDOUT | {f"ps1/data/{n}.csv": "1" for n in range(50)})
    found = unpacked(tmp_path)
    assert list(found.files) == ["ps1/ps1.ipynb", "ps1/.ipynb_checkpoints/ps1-checkpoint.ipynb"]
    assert len(found.ignored) < 10


def test_links_and_pipes_in_a_folder_are_never_opened(tmp_path):
    write(tmp_path, {"secret/reference.py": "secret", "class/ada/ps1.py": RIGHT})
    (tmp_path / "class/ada/tools.py").symlink_to(tmp_path / "secret/reference.py")
    (tmp_path / "class/ada/folder").symlink_to(tmp_path / "secret")
    os.mkfifo(tmp_path / "class/ada/pipe.py")
    found = unpacked(tmp_path / "class")
    assert list(found.files) == ["ps1.py"]
    assert len(found.notes) == 2


def test_a_notebook_with_50_mb_of_outputs_is_within_the_limit(tmp_path):
    write(tmp_path, {"ada/ps1.ipynb": bytes(50 * MEGABYTE)})
    assert len(unpacked(tmp_path).files["ps1.ipynb"]) == 50 * MEGABYTE
    os.truncate(tmp_path / "ada/ps1.ipynb", MAX_FILE_BYTES + 1)
    assert "larger than the limit" in unpacked(tmp_path).refusal


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.tgz", lambda: gzip.compress(bytes(10 * MEGABYTE)) * 1000, "unpacks to more than"),
        ("a.zip", lambda: zipped(dict.fromkeys(map(str, range(MAX_ENTRIES + 1)), ""), 0), "100,000 files"),
        ("a.zip", lambda: zipped({f"{n}.zip": zipped({}) for n in range(50)}), "limit of 20 archives"),
    ],
)
def test_bombs_are_refused(tmp_path, name, make, cause):
    assert cause in unpacked(write(tmp_path, {f"ada/{name}": make()})).refusal

"""Files of word vectors."""

import gzip

import pytest

from hitopic._aphtm.vector_files import read_vectors

LINES = "1990 0.5 -1e-2\ncafé 1 2\nnew york 3 4\nother 5 6\n经济 7 8\ncafé 9 9\n"
VECTORS = {"1990": [0.5, -0.01], "café": [1, 2], "new york": [3, 4], "经济": [7, 8]}
FILES = {
    "plain": LINES.encode(),
    "header": f"6 2\n{LINES}".encode(),
    "windows": f"6 2\n{LINES}".replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": LINES.replace("\n", "\r").encode(),
    "utf-16": LINES.encode("utf-16"),
    "gzip": gzip.compress(LINES.encode("utf-8-sig")),
    "blank lines": ("\n \n" + LINES.replace("\n", " \n\n")).encode(),
    "decomposed accents": LINES.replace("é", "e\u0301").encode(),
    "tabs": LINES.replace(" ", "\t").rstrip().encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_vector_files_as_people_have_them(name, tmp_path):
    (path := tmp_path / "vectors").write_bytes(FILES[name])
    assert {
        word: vector.tolist() for word, vector in read_vectors(path, {*VECTORS, "absent"}).items()
    } == VECTORS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a,1,2\n", "line 1"),
        (b"1 2\na \x00\x00\x80\xbf\x00\x00\x80\x3f\n", "binary file.*KeyedVectors"),
        (b"3 5\na 1 2\nb 1 2\nc 1 2\n", "line 2: it has 2 values"),
        (b"3 2\na 1 2\n", "promises 3"),
        (gzip.compress(b"a 1 2\n" * 99, mtime=0)[:-9], "line .*cut short"),
        (b"\n", "no vectors"),
    ],
)
def test_a_bad_vector_file_gives_the_line(content, cause, tmp_path):
    (path := tmp_path / "vectors").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_vectors(path, {"a", "b"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"b 1", "it has 1 values"),
        (b"b 1 2 3", "it has 3 values"),
        (b"b 1 x", ".*'x'"),
        (b"b 1 nan", ".*not finite"),
        (b"\xe7\xbb 1 2", "it is not UTF-8"),
    ],
)
@pytest.mark.parametrize("at", [0, 2, 150])
def test_an_odd_line_is_skipped_wherever_it_is(line, cause, at, tmp_path):
    lines = [b"a 1 2"] * 150 + [b"c 3 4"]
    lines.insert(at, line)
    (path := tmp_path / "vectors").write_bytes(b"\n".join(lines))
    with pytest.warns(UserWarning, match=f"1 of the 152 lines.*line {at + 1}: {cause}"):
        vectors = read_vectors(path, {"a", "b", "c"})
    assert {word: vector.tolist() for word, vector in vectors.items()} == {"a": [1, 2], "c": [3, 4]}


def test_a_header_of_column_numbers_is_no_vector(tmp_path):
    (path := tmp_path / "vectors").write_text("word 0 1 2\nword 5 5 5\n")
    assert read_vectors(path, {"word"})["word"].tolist() == [5, 5, 5]

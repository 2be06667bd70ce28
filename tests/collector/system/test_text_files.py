import pytest

from collector.system.text_files import decode, encoding_of, telling_part

ENCODINGS = ["cp1252", "utf-8", "utf-16-le", "utf-16-be", "utf-8-sig", "utf-16", "utf-32"]


@pytest.mark.parametrize("text", ['title="É"', 'title = "é"\n', "kernel,unit\nk,µs", "name,€\nk,1"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_very_short_file_is_read_however_it_was_saved(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("line", ["\x1b[32mé\x1b[0m \x1b[1m5 µs\x1b[0m\n", "\x1b[1mok\x1b[0m\n"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_log_that_is_mostly_colour_codes_is_text(encoding, line):
    text = line * 20 + "k,1,µs\n"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("before", [100, (1 << 20) - 1, 1 << 20, 2_500_000])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
def test_one_letter_anywhere_in_a_long_file_tells_its_encoding(tmp_path, encoding, before):
    text = ("k,1,ms\n" * 400_000)[:before] + "µs\n" + "k,1,ms\n" * 9
    (file := tmp_path / "long.csv").write_text(text, encoding)
    is_same = file.read_text(encoding_of(telling_part(file))) == text == decode(file.read_bytes())
    assert is_same  # pytest would take minutes to show the difference

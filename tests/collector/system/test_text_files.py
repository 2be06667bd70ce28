import pytest

from collector.system.text_files import decode


@pytest.mark.parametrize("text", ['title="É"', 'title="É"\n', 'title = "é"\n', "a=µ", "n,€\n"])
@pytest.mark.parametrize(
    "encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_a_very_short_file_is_read_however_it_was_saved(text, encoding):
    assert decode(text.encode(encoding)) == text

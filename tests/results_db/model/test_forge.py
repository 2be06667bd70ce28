import pytest

from results_db.model.forge import web_address


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("git@github.com:acme/fast.git", "https://github.com/acme/fast"),
        ("https://x:p@ss@github.com/acme/fast/", "https://github.com/acme/fast"),
        ("ssh://git@gitlab.acme.org:2222/a/b/c.git", "https://gitlab.acme.org/a/b/c"),
        ("https://gitlab.acme.org:8443/a/b", "https://gitlab.acme.org:8443/a/b"),
        ("https://github.com/acme/fast?token=secret", None),
        ("/srv/github/fast.git", None),
        ("https://example.org/a/b", None),
        ("", None),
    ],
)
def test_a_remote_gives_a_web_address_without_credentials(remote, address):
    assert web_address(remote) == address

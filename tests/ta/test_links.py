"""`submit --to` takes only a link that leads straight to the course site."""

from urllib.parse import quote

import pytest

from grader.core.errors import UsageError
from grader.student.sending import require_link

SECRET = "0123456789abcdef" * 2 + "01234567"
LINK = f"https://grader.example.edu/cs229/in/{SECRET}"


@pytest.mark.parametrize(
    "wrapped",
    [
        f"https://filter.example/v3/__{LINK}__;!!AbC!dEf$",
        f"https://filter.example/v3/__{LINK}",
        f"https://filter.example/?url={quote(LINK, safe='')}&data=05",
        f"https://filter.example/1aBc/{quote(LINK, safe='')}",
        f"https://filter.example/1aBc/{quote(LINK)}",
        f"https://filter.example/click/{LINK.removeprefix('https://')}",
        f"https://filter.example/click/example.ac.uk/in/{SECRET}",
        f"https://filter.example/#{LINK}",
        f"https://grader.example.edu@filter.example/in/{SECRET}",
        "https://filter.example/s/AbCd?domain=grader.example.edu",
    ],
)
def test_a_wrapped_link_is_refused_without_being_shown(wrapped):
    for plain in (
        LINK,
        f"{LINK}/",
        f"http://127.0.0.1:8000/in/{SECRET}",
        f"https://example.edu/~sam/6.036/in/{SECRET}",
    ):
        require_link(plain)
    with pytest.raises(UsageError) as refusal:
        require_link(wrapped)
    assert SECRET not in str(refusal.value)

"""Reads a download from no platform: a file or a folder for each student, named after them."""

from grader.platforms.base import Claim, Listing, Platform, Sender, without_extension


class Plain(Platform):
    """A plain folder or zip. It would claim anything, so it gets a download only when no other platform does."""

    free_names = True
    source = "a folder"

    def claims(self, listing: Listing) -> dict[str, Claim]:
        claims = {}
        for name, entry in listing.top.items():
            if entry:
                claims[name] = Claim((Sender(without_extension(name)),), file=name)
            else:
                claims[name] = Claim((Sender(name),), file="")
        return claims

    def aliases(self, sender_id: str, assignment: str) -> list[str]:
        return [sender_id.removeprefix(f"{assignment}-")]  # GitHub Classroom names a clone like ps1-ada.


PLATFORM = Plain()

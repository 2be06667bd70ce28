"""The front page's lists. Their first items are in the page, and all of them in data files.

An index has what `front.js` filters and sorts by. The items themselves come in pieces, as trees of
elements: so one template draws an item wherever it is shown, and no script reads text as markup.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree import ElementTree

from site_builder.data.files import data_file

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MOST_BYTES = 24_000  # of one list in the page, however long its names are
_PIECE = 50  # items


class Listing(NamedTuple):
    name: str
    opening: int  # how many items the page opens with
    page_size: int
    keys: list[dict[str, Any]]
    items: list[str]  # HTML that is also XML

    @property
    def first(self) -> list[str]:
        shown, size = [], 0
        for item in self.items[: self.opening]:
            size += len(item.encode())
            if size > _MOST_BYTES:
                break
            shown.append(item)
        return shown

    def files(self) -> Iterator[tuple[str, str]]:
        yield data_file(f"front/{self.name}", {"piece": _PIECE, "keys": self.keys})
        for number, start in enumerate(range(0, len(self.items), _PIECE)):
            text = NOT_IN_XML.sub("", "".join(self.items[start : start + _PIECE]))
            trees = list(map(_tree, ElementTree.fromstring(f"<piece>{text}</piece>")))
            yield data_file(f"front/{self.name}-{number}", trees)


def _tree(element: ElementTree.Element) -> list[Any]:
    """Its tag, its attributes, and then its children and texts."""
    inside = [element.text, *(part for child in element for part in (_tree(child), child.tail))]
    return [element.tag, element.attrib, *filter(None, inside)]

"""Reads one of the command's pages."""

from html.parser import HTMLParser

from tests.client.command.experiment import having
from tests.client.command.support import is_inert

MARKUP = "</title></style></svg><script>alert(1)</script>\"'><img/src/onerror>&amp;<!--"
ELEMENTS = {
    *("html", "head", "meta", "title", "style", "body", "h1", "h2", "h3", "p", "ul", "li", "div"),
    *("span", "section", "strong", "bdi", "mark", "details", "summary", "table", "thead", "tbody"),
    *("tr", "th", "td", "figure", "figcaption", "svg", "g", "path", "text"),
}
ATTRIBUTES = {
    *("lang", "charset", "http-equiv", "content", "name", "class", "style", "title", "role"),
    *("aria-label", "viewbox", "width", "height", "d", "x", "y", "dy", "text-anchor", "transform"),
}


class Page(HTMLParser):
    """Checks, while it reads, that a page is well nested and can neither run nor fetch anything."""

    def __init__(self, source):
        super().__init__()
        self._open = []
        self.elements = []
        # Each run of text, with the tags around it.
        self.runs = []
        self.feed(source)
        self.close()
        assert self._open == []
        assert is_inert(source)
        assert "\0" not in source
        assert "url(" not in source
        [policy] = having(self.elements, **{"http-equiv": "Content-Security-Policy"})
        assert policy["content"].startswith("default-src 'none';")

    def handle_starttag(self, tag, attributes):
        assert tag in ELEMENTS
        assert dict(attributes).keys() <= ATTRIBUTES
        self.elements.append({"tag": tag, "text": ""} | dict(attributes))
        if tag != "meta":
            self._open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self._open.pop()["tag"] == tag

    def handle_data(self, text):
        self.runs.append((text, [element["tag"] for element in self._open]))
        for element in self._open:
            element["text"] += text

    def texts(self, tag, kind=None):
        found = having(self.elements, tag=tag, **({"class": kind} if kind else {}))
        return [element["text"] for element in found]

    def marked(self, look):
        marks = having(self.elements, tag="mark")
        return [mark["text"] for mark in marks if look in mark["class"].split()]

    def isolated(self, text):
        """How often `text` is shown. It must be isolated each time."""
        places = [tags for run, tags in self.runs if text in run]
        assert all("bdi" in tags for tags in places)
        return len(places)

"""XMP, the metadata that photo editors read first, and the only kind that is always Unicode."""

import re
from collections.abc import Mapping
from html import escape
from xml.etree import ElementTree

_SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "latentia": "urn:latentia:xmp:1/",
}
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# How EXIF lists several people in its one field.
AND = "; "


def read_xmp(packet: bytes) -> dict[str, str]:
    """The picture's own properties by names such as `dc:rights`, and not its ingredients'."""
    # No packet declares entities, which can stand for gigabytes.
    found = None if b"<!ENTITY" in packet else re.search(rb"<.*>", packet, re.S)
    root = ElementTree.fromstring(found[0].decode(errors="replace") if found else "<none/>")
    values: dict[str, str] = {}
    for rdf in root.iter(f"{{{_SPACES['rdf']}}}RDF"):
        for description in rdf:
            values |= description.attrib | {x.tag: _value(x) for x in description}
    return {
        name.replace(f"{{{space}}}", f"{prefix}:"): value
        for name, value in values.items()
        for prefix, space in _SPACES.items()
        if name.startswith(f"{{{space}}}")
    }


def _value(element: ElementTree.Element) -> str:
    """A text, a list's items, or the default among translations."""
    if translations := element.findall("rdf:Alt/rdf:li", _SPACES):
        return min(translations, key=lambda x: x.get(_LANGUAGE) != "x-default").text or ""
    items = element.findall("*/rdf:li", _SPACES) or [element]
    return AND.join(item.text for item in items if item.text)


def write_xmp(properties: Mapping[str, str]) -> bytes:
    """A packet of those that are not empty."""
    spaces = " ".join(f'xmlns:{prefix}="{space}"' for prefix, space in _SPACES.items())
    body = "".join(f"<{x}>{_markup(x, text)}</{x}>" for x, text in properties.items() if text)
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {spaces}>'
        f'<rdf:Description rdf:about="">{body}</rdf:Description>'
        '</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def _markup(name: str, text: str) -> str:
    text = _NOT_XML.sub(" ", text)
    if name == "dc:creator":
        people = "".join(f"<rdf:li>{escape(person, False)}</rdf:li>" for person in text.split(AND))
        return f"<rdf:Seq>{people}</rdf:Seq>"
    if name.startswith("dc:"):
        return f'<rdf:Alt><rdf:li xml:lang="x-default">{escape(text, False)}</rdf:li></rdf:Alt>'
    return escape(text, False)

"""The certificate as one HTML page, which carries its own figures so that they can be checked."""

from __future__ import annotations

import re
from importlib.resources import files

from jinja2 import Template

from folkmoot.errors import InputError
from folkmoot.proof import words
from folkmoot.proof.sample import Certificate

_FIGURES = re.compile(r'<script type="application/json" id="certificate">([^<]*)</script>')


def certificate_html(certificate: Certificate) -> str:
    source = files("folkmoot.proof").joinpath("certificate.html").read_text(encoding="utf-8")
    template: Template = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(**vars(certificate), words=words, figures=certificate.model_dump(mode="json"))


def read_certificate(text: str) -> tuple[Certificate, bool]:
    """The certificate in a page or in JSON, and whether the page shows exactly what its figures say."""
    found = _FIGURES.search(text)
    try:
        certificate = Certificate.model_validate_json(found[1] if found else text)
    except ValueError:
        raise InputError(
            "This is not a certificate. Give the page or the JSON that `folkmoot sample certificate` wrote."
        ) from None
    return certificate, not found or text.split() == certificate_html(certificate).split()

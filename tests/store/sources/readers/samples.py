"""Documents built in memory, and read as the table of formats says."""

import io
import zipfile

from reportlab.pdfgen.canvas import Canvas

from rlm_store.sources.formats import by_suffix


def read(suffix, data):
    return by_suffix(suffix).load_reader()(data, f"folder/file.{suffix}")


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def zipped(parts, base=None):
    if base:
        with zipfile.ZipFile(io.BytesIO(base)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()} | parts
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def pdf(*pages, **options):
    """Each page is a line of text, or a function that draws on a canvas."""
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=(612, 792), **options)
    for page in pages:
        canvas.setFont("Helvetica", 11)
        page(canvas) if callable(page) else canvas.drawString(72, 600, page)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    f'xmlns:m="{_OFFICE}/math" xmlns:r="{_OFFICE}/relationships"'
)


def docx(body, prolog="", **parts):
    """A Word file with this XML for a body, and other parts by their kind."""

    def links(targets):
        each = (
            f'<Relationship Id="{kind}" Type="{_OFFICE}/relationships/{kind}" Target="{target}"/>'
            for kind, target in targets.items()
        )
        return f"<Relationships>{''.join(each)}</Relationships>"

    return zipped(
        {
            "_rels/.rels": links({"officeDocument": "word/document.xml"}),
            "word/document.xml": f"{prolog}<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": links({kind: f"{kind}.xml" for kind in parts}),
            **{f"word/{kind}.xml": f"<w:{kind} {NAMESPACES}>{xml}</w:{kind}>" for kind, xml in parts.items()},
        }
    )

#!/usr/bin/env python3
"""Writes src/sandbox/samples.zip: the small files that tools get in the sandbox. Needs git."""

import io
import json
import os
import sqlite3
import struct
import subprocess
import tarfile
import tempfile
import wave
import zipfile
import zlib
from pathlib import Path

HEADER = ("id", "name", "amount", "date")
ROWS = [
    (1, "apple", 3.5, "2026-01-01"),
    (2, "pear", 12.0, "2026-01-02"),
    (3, "plum", 7.25, "2026-01-03"),
    (4, "fig", 9.0, "2026-01-04"),
    (5, "lime", 1.5, "2026-01-05"),
]
# The plain text of an argument is "test", so a search or a replacement finds it exactly once.
SENTENCE = "This is a test document."
OOXML = "http://schemas.openxmlformats.org"
RELATIONS = f"{OOXML}/officeDocument/2006/relationships"


def archive(files: dict[str, bytes]) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as written:
        for name, content in files.items():
            written.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def tar() -> bytes:
    output, entry = io.BytesIO(), tarfile.TarInfo("packed.txt")
    entry.size = len(SENTENCE)
    with tarfile.open(fileobj=output, mode="w") as written:
        written.addfile(entry, io.BytesIO(SENTENCE.encode()))
    return output.getvalue()


def png() -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        checksum = struct.pack(">I", zlib.crc32(kind + data))
        return struct.pack(">I", len(data)) + kind + data + checksum

    pixels = b"".join(b"\0" + bytes([4 * row, 102, 153]) * 64 for row in range(64))
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 64, 64, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(pixels)) + chunk(b"IEND", b"")


def wav() -> bytes:
    output = io.BytesIO()
    with wave.open(output, "wb") as written:
        written.setparams((1, 2, 8000, 0, "NONE", ""))
        written.writeframes(struct.pack("<4h", 0, 4000, 0, -4000) * 2000)
    return output.getvalue()


def pdf() -> bytes:
    text = f"BT /F1 12 Tf 72 720 Td ({SENTENCE}) Tj ET"
    page = "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R "
    page += "/Resources << /Font << /F1 3 0 R >> >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [5 0 R 6 0 R] /Count 2 >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Length {len(text)} >>\nstream\n{text}\nendstream",
        page,
        page,
        "<< /Title (Sample) >>",
    ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R /Info 7 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode()


def database() -> bytes:
    connection = sqlite3.connect(":memory:")
    connection.execute("PRAGMA page_size = 512")
    connection.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, amount REAL, date TEXT)")
    connection.executemany("INSERT INTO items VALUES (?, ?, ?, ?)", ROWS)
    connection.commit()
    return connection.serialize()


def office(parts: dict[str, tuple[str, str]], links: dict[str, list[tuple[str, str]]]) -> bytes:
    """`parts` has the content type and XML of each part, and `links` the parts it refers to."""
    package = "application/vnd.openxmlformats"
    types = f'<Default Extension="rels" ContentType="{package}-package.relationships+xml"/>'
    for name, (kind, _) in parts.items():
        types += f'<Override PartName="/{name}" ContentType="{package}-officedocument.{kind}+xml"/>'
    files = {"[Content_Types].xml": f'<Types xmlns="{OOXML}/package/2006/content-types">{types}</Types>'}
    for owner, targets in {"": [("officeDocument", next(iter(parts)))], **links}.items():
        folder, name = os.path.split(owner)
        listed = "".join(
            f'<Relationship Id="rId{number}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
            for number, (kind, target) in enumerate(targets, 1)
        )
        files[f"{folder}/_rels/{name}.rels".lstrip("/")] = (
            f'<Relationships xmlns="{OOXML}/package/2006/relationships">{listed}</Relationships>'
        )
    files |= {name: xml for name, (_, xml) in parts.items()}
    head = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
    return archive({name: (head + xml).encode() for name, xml in files.items()})


def docx() -> bytes:
    space = f'xmlns:w="{OOXML}/wordprocessingml/2006/main"'
    paragraph = f"<w:p><w:r><w:t>{SENTENCE}</w:t></w:r></w:p>"
    row = "<w:tr>" + "<w:tc><w:p><w:r><w:t>cell</w:t></w:r></w:p></w:tc>" * 2 + "</w:tr>"
    grid = "<w:tblGrid>" + '<w:gridCol w:w="4000"/>' * 2 + "</w:tblGrid>"
    page = '<w:pgSz w:w="12240" w:h="15840"/><w:pgMar w:left="1440" w:right="1440"/>'
    body = f"{paragraph}<w:tbl><w:tblPr/>{grid}{row * 2}</w:tbl><w:p/><w:sectPr>{page}</w:sectPr>"
    xml = f"<w:document {space}><w:body>{body}</w:body></w:document>"
    return office({"word/document.xml": ("wordprocessingml.document.main", xml)}, {})


def xlsx() -> bytes:
    def cell(place: str, value: object) -> str:
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    space = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{RELATIONS}"'
    rows = ""
    for number, row in enumerate([HEADER, *ROWS], 1):
        cells = (cell(f"{column}{number}", it) for column, it in zip("ABCD", row, strict=True))
        rows += f'<row r="{number}">{"".join(cells)}</row>'
    sheets = '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets>'
    data = f'<dimension ref="A1:D6"/><sheetData>{rows}</sheetData>'
    parts = {
        "xl/workbook.xml": ("spreadsheetml.sheet.main", f"<workbook {space}>{sheets}</workbook>"),
        "xl/worksheets/sheet1.xml": (
            "spreadsheetml.worksheet",
            f"<worksheet {space}>{data}</worksheet>",
        ),
    }
    return office(parts, {"xl/workbook.xml": [("worksheet", "worksheets/sheet1.xml")]})


def pptx() -> bytes:
    def part(kind: str, tag: str, content: str) -> tuple[str, str]:
        space = f'xmlns:p="{OOXML}/presentationml/2006/main" xmlns:r="{RELATIONS}" '
        space += f'xmlns:a="{OOXML}/drawingml/2006/main"'
        return f"presentationml.{kind}", f"<p:{tag} {space}>{content}</p:{tag}>"

    shapes = '<p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr>'
    shapes += "<p:grpSpPr/>"
    for number, (kind, text) in enumerate([("title", "Sample"), ("body", SENTENCE)]):
        shapes += f'<p:sp><p:nvSpPr><p:cNvPr id="{number + 2}" name="{kind}"/><p:cNvSpPr/>'
        shapes += f'<p:nvPr><p:ph type="{kind}" idx="{number}"/></p:nvPr></p:nvSpPr><p:spPr>'
        shapes += f'<a:xfrm><a:off x="500000" y="{500000 + number * 2000000}"/>'
        shapes += '<a:ext cx="8000000" cy="1500000"/></a:xfrm></p:spPr><p:txBody><a:bodyPr/>'
        shapes += f"<a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    tree = f"<p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>"
    lists = '<p:sldMasterIdLst><p:sldMasterId id="2147483648" r:id="rId1"/></p:sldMasterIdLst>'
    lists += '<p:sldIdLst><p:sldId id="256" r:id="rId2"/></p:sldIdLst>'
    lists += '<p:sldSz cx="9144000" cy="6858000"/><p:notesSz cx="6858000" cy="9144000"/>'
    layouts = '<p:sldLayoutIdLst><p:sldLayoutId id="2147483649" r:id="rId1"/></p:sldLayoutIdLst>'
    master, layout = "slideMasters/slideMaster1.xml", "slideLayouts/slideLayout1.xml"
    parts = {
        "ppt/presentation.xml": part("presentation.main", "presentation", lists),
        f"ppt/{master}": part("slideMaster", "sldMaster", tree + layouts),
        f"ppt/{layout}": part("slideLayout", "sldLayout", tree),
        "ppt/slides/slide1.xml": part("slide", "sld", tree),
    }
    links = {
        "ppt/presentation.xml": [("slideMaster", master), ("slide", "slides/slide1.xml")],
        f"ppt/{master}": [("slideLayout", f"../{layout}")],
        f"ppt/{layout}": [("slideMaster", f"../{master}")],
        "ppt/slides/slide1.xml": [("slideLayout", f"../{layout}")],
    }
    return office(parts, links)


def samples() -> dict[str, bytes]:
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    texts = {
        "txt": f"{SENTENCE}\nIt has a second line.\nIt has a third line.\n",
        "md": f"# Sample\n\n{SENTENCE}\n\n## Fruit\n\n- apple\n- pear\n",
        "csv": "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *ROWS]),
        "json": json.dumps({"name": "test", "items": records}, indent=2) + "\n",
        "yaml": "name: test\nitems:\n  - apple\n  - pear\n",
        "xml": '<?xml version="1.0"?>\n<items><item id="1">test</item></items>\n',
        "html": f"<!doctype html>\n<title>Sample</title>\n<h1>Sample</h1>\n<p>{SENTENCE}</p>\n",
        "svg": '<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64">'
        '<rect width="64" height="64" fill="#336699"/></svg>\n',
        "py": "def test(a: int, b: int) -> int:\n    return a + b\n",
        "js": "export function test(a, b) {\n  return a + b;\n}\n",
    }
    files = {kind: text.encode() for kind, text in texts.items()}
    files |= {"png": png(), "wav": wav(), "pdf": pdf(), "db": database(), "tar": tar()}
    files |= {"docx": docx(), "xlsx": xlsx(), "pptx": pptx()}
    files["zip"] = archive({"packed.txt": SENTENCE.encode()})
    return {f"sample.{kind}": content for kind, content in files.items()}


def make_repository(folder: Path) -> None:
    """Gives it two branches, a tag, a remote of its own, and a change that is not staged."""
    date = "2026-01-01T00:00:00Z"
    variables = {"PATH": os.environ["PATH"], "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}

    def git(line: str) -> None:
        subprocess.run(["git", *line.split()], cwd=folder, env=variables, check=True)

    def commit(name: str) -> None:
        (folder / name).write_text("A line.\n")
        git(f"add {name}")
        git(f"commit -q -m {name}")

    git("init -q --template= --initial-branch main")
    git("config core.logAllRefUpdates false")
    git("config user.name mcpbench")
    git("config user.email user@example.com")
    git("add .")
    git("commit -q -m samples")
    git("tag v1.0.0")
    commit("notes.txt")
    git("switch -q -c feature")
    commit("feature.txt")
    git("switch -q main")
    git("init -q --template= --bare --initial-branch main .git/origin")
    git("remote add origin .git/origin")
    git("push -q -u origin main")
    git("repack -q -a -d -n")
    git("-C .git/origin repack -q -a -d -n --no-write-bitmap-index")
    # An index that is read from a tree holds nothing of this machine.
    (folder / ".git/index").unlink()
    git("read-tree HEAD")
    (folder / "notes.txt").write_text("A line.\nAnother line.\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, content in samples().items():
            (folder / file).write_bytes(content)
        make_repository(folder)
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    (Path(__file__).parent.parent / "src/sandbox/samples.zip").write_bytes(archive(files))


if __name__ == "__main__":
    main()

"""What a file is. Its bytes decide; its name only tells kinds of text apart."""

import mimetypes
import re
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.text import NotText, decode_text, mime_type
from greenroom.bot.features.documents.limits import (
    ENCRYPTED,
    FORMATS,
    MAX_UNPACKED,
    MEGABYTE,
    Archive,
    Unreadable,
    Unsupported,
    damaged,
    unsupported,
)

CODE = (
    "c h cc cpp hpp cs go rs java kt scala swift m js jsx mjs ts tsx vue svelte rb php pl lua r jl dart hs ex erl clj "
    "sh bash zsh ps1 bat sql css scss xml svg yaml yml toml ini cfg conf tex bib log diff patch jsonl ndjson"
)
TEXT_KINDS = {
    **dict.fromkeys(CODE.split(), "code"),
    **dict.fromkeys(("csv", "tsv", "tab"), "csv"),
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **dict.fromkeys(("eml", "mht", "mhtml"), "eml"),
    **dict.fromkeys(("md", "markdown", "mdx"), "markdown"),
    **dict.fromkeys(("json", "geojson", "ipynb"), "json"),
    **dict.fromkeys(("py", "pyi", "pyw"), "python"),
}
BINARY_NAMES = {
    "pdf": translatable("a PDF"),
    "docx": translatable("a Word document"),
    "pptx": translatable("a PowerPoint file"),
    "epub": translatable("an EPUB book"),
}
BINARY_NAMES |= dict.fromkeys(("xlsx", "xlsm", "ods"), translatable("a spreadsheet"))
BINARY_NAMES |= {"odt": translatable("an OpenDocument text"), "odp": translatable("an OpenDocument presentation")}
# Programs save text and web pages under these names too.
OLDER_NAMES = {
    "xls": translatable("a spreadsheet"),
    "doc": translatable("a Word document"),
    "msg": translatable("an Outlook message"),
}
OPEN_DOCUMENTS = {b"spreadsheet": "workbook", b"opendocument.text": "odt", b"presentation": "odp"}
STREAMS = {"worddocument": "doc", "workbook": "workbook", "book": "workbook", "__properties_version1.0": "msg"}
PACKAGES = {
    "word/document.xml": "docx",
    "ppt/presentation.xml": "pptx",
    "xl/workbook.xml": "workbook",
    "META-INF/container.xml": "epub",
}
ZIP_BASED = r"\bzip$|officedocument|opendocument|-archive$"
SMALLEST_ZIP = 22
REFUSED = {
    "^image/": translatable("a picture"),
    "^(audio|video)/": translatable("sound or video"),
    "(zip2?|7z.*|[rt]ar|xz|zstd)$": translatable("an archive"),
}


def detect(name: str, data: bytes) -> str:
    """A key of READERS. Raises Unreadable."""
    extension = name.strip().lower().rpartition(".")[2] if "." in name else ""
    mime = mime_type(data.lstrip(b"\xef\xbb\xbf \t\r\n"))
    if mime == "application/pdf" or (extension == "pdf" and b"%PDF-" in data[:1024]):
        return "pdf"
    if re.search(ZIP_BASED, mime) and len(data) >= SMALLEST_ZIP:
        return _package(data, BINARY_NAMES.get(extension, translatable("a ZIP-based file")))
    # chardet has no name for these two.
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return _compound(data)
    if data[:100].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{\\rtf"):
        return "rtf"
    # The start of a broken picture can pass for text.
    named = "" if extension in TEXT_KINDS else mimetypes.types_map.get(f".{extension}", "")
    for types, what in REFUSED.items():
        if re.search(types, mime) or re.search(types, named):
            raise unsupported(what)
    if extension in BINARY_NAMES:
        raise damaged(BINARY_NAMES[extension])
    try:
        text = decode_text(data[:64_000])
    except NotText:
        if extension in OLDER_NAMES:
            raise damaged(OLDER_NAMES[extension]) from None
        raise Unsupported(tr("It is a kind of file that I cannot read.") + " " + tr(FORMATS)) from None
    return TEXT_KINDS.get(extension) or _sniff(text, named_text=extension == "txt")


def is_archive(name: str, data: bytes) -> bool:
    """Whether it is a zip of files, and not one document that is stored as a zip."""
    try:
        detect(name, data)
    except Unreadable as error:
        return isinstance(error, Archive)
    return False


def _package(data: bytes, called: str) -> str:
    try:
        archive = ZipFile(BytesIO(data))
    except (BadZipFile, ValueError, NotImplementedError):
        raise damaged(called) from None
    entries, names = archive.infolist(), set(archive.namelist())
    kind = next((kind for part, kind in PACKAGES.items() if part in names), None)
    if not kind and "[Content_Types].xml" in names:  # the main part may have any name
        kind = next((kind for part, kind in PACKAGES.items() if any(n.startswith(part[:3]) for n in names)), None)
    if not kind and not {"content.xml", "mimetype"} <= names:
        raise Archive(tr("It is an archive, which I cannot read here. Unpack it and send the files."))
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED:
        raise Unreadable(
            tr("It unpacks to over {most} MB, which is the limit. Split it up.", most=MAX_UNPACKED // MEGABYTE)
        )
    if any(entry.flag_bits & 1 for entry in entries):
        raise Unreadable(tr(ENCRYPTED))
    return kind or _open_document(archive)


def _open_document(archive: ZipFile) -> str:
    try:
        mimetype, manifest = archive.read("mimetype"), archive.read("META-INF/manifest.xml")
    except Exception:
        raise damaged(translatable("an OpenDocument file")) from None
    if b"encryption-data" in manifest:
        raise Unreadable(tr(ENCRYPTED))
    for name, kind in OPEN_DOCUMENTS.items():
        if name in mimetype:
            return kind
    raise Unsupported(
        tr("It is an OpenDocument drawing or database, which I cannot read. Save it as PDF and send that.")
    )


def _compound(data: bytes) -> str:
    """Office's older container, which also wraps the newer formats when they have a password."""
    from olefile import OleFileIO

    try:
        # Only the top level counts: a workbook may be embedded in a letter, and either attached to a mail.
        streams = {entry.name.lower() for entry in OleFileIO(BytesIO(data)).root.kids}
    except Exception:
        streams = set()
    if "encryptedpackage" in streams:
        raise Unreadable(tr(ENCRYPTED))
    if "powerpoint document" in streams:
        raise Unsupported(
            tr("It is in PowerPoint's old PPT format, which I cannot read. Save it as PPTX or PDF and send that.")
        )
    for stream, kind in STREAMS.items():
        if stream in streams:
            return kind
    raise damaged(translatable("an Office file that I can read"))


def _is_mail(text: str) -> bool:
    """A note may begin with From and To as well, but has none of the headers that only programs write."""
    head = text.partition("\n\n")[0]
    fields = all(re.match(r"[\w-]+:|[ \t]|From ", line) for line in head.split("\n"))
    return fields and bool(re.search(r"(?im)^(mime-version|message-id|received):", head))


def _sniff(text: str, named_text: bool) -> str:
    from greenroom.bot.features.documents.readers.delimited import looks_tabular

    start = text.lstrip()[:2000]
    if re.match(r"(?is)(<\?xml.*?>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body|table|meta|div|h1|p)\b", start):
        return "html"
    if re.match(r'\{\s*"|\[\s*[\[{"]', start):
        return "json"
    if _is_mail(text.lstrip()):
        return "eml"
    if looks_tabular(text):
        return "csv"
    if named_text:
        return "text"
    if re.match(r"#!.*python", start) or (re.search(r"(?m)^(def \w+\(.*|class \w+.*):$", text) and "```" not in text):
        return "python"
    return "markdown" if re.search(r"(?m)^#{1,6} \S", text) and not start.startswith("#!") else "text"

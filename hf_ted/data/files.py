"""Reading a file, which may be packed, and the files of a folder or an archive."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePath

from ..models.conversation import Conversation
from ..models.errors import InputError
from ..utils.notices import announce
from . import corpora
from .detect.file import plan_file
from .formats import archives, read_file
from .formats.archives import File
from .formats.folders import exports_among, matching, splits_of
from .formats.source import Source
from .journal import Journal, NoMessages, NoSuchColumn, Scratch
from .options import Options
from .pipeline import read_records
from .plan import Plan
from .records import Record
from .vendors import Vendor, vendors_for


class InventedId(str):
    """An id that is ours, and so may be changed to keep it unique."""


def read_corpus(path: Path, options: Options, journal: Journal) -> Iterator[Conversation] | None:
    """None if the path is no known corpus."""
    if not options.describe_a_file() and (corpus := corpora.find_corpus(path)):
        return iter(corpus.read(path, options.corpus_variant))
    if options.corpus_variant:
        raise journal.error("it is not a known corpus, so it has no variants. Leave out `corpus_variant=`")
    return None


def read_one_file(source: Source) -> Iterator[Conversation]:
    if source.opener is None and archives.is_archive(source):
        with archives.files_in_archive(source) as files:
            yield from Folder(source.path, source.options, source.journal).read(files)
    else:
        yield from read_records(read_file(inner := _planned(source)), inner.plan, inner.journal)


def _read_among_others(source: Source, has_company: bool) -> Iterator[Conversation]:
    """A saved plan is that of a folder's first file. A file that lacks its columns is of another kind."""
    options = source.options
    try:
        yield from read_one_file(source)
    except NoSuchColumn as error:
        if not (options.plan and has_company):
            raise
        kept = {name: getattr(options, name) for name in ("customer", "helpdesk", "keep_notes", "skip_bad")}
        yield from read_one_file(Source(source.path, Options(**kept), source.journal, source.opener))
        source.journal.doubts[f"{error} So it was read without the plan."] = None


def _planned(source: Source) -> Source:
    inner = source if source.opener else archives.decompressed(source)
    if inner.opener and archives.is_packed(inner):
        raise source.journal.error("it is an archive inside an archive. Unpack the outer one first")
    plan_file(inner)
    return inner


@dataclass
class Folder:
    """A folder, or an archive."""

    path: PurePath
    options: Options
    journal: Journal

    def read(self, found: Iterator[File] | list[File]) -> Iterator[Conversation]:
        files = exports_among(found, self.journal)
        for vendor in vendors_for(replace(self.options, text_column=None, speakers=None)):
            own = matching(files, vendor.files)
            if not own or (vendor.has and not any(vendor.fits(self._first_records(file)) for file in own[:5])):
                continue
            left_out = set(matching(files, vendor.side_files)) - set(own)
            if left_out:
                self.journal.skipped[f"side files of {vendor.name}"] += len(left_out)
            if vendor.conversation and vendor in vendors_for(self.options):
                yield from self._read_together(own, matching(files, vendor.names_file), vendor)
                left_out.update(own)
            files = [file for file in files if file not in left_out]
        for file, split in zip(files, splits_of(files), strict=True):
            yield from self._read_alone(file, split, has_company=len(files) > 1)

    def _read_alone(self, file: File, split: str | None, has_company: bool) -> Iterator[Conversation]:
        position = 0
        self.journal.whole.plan = None  # a corpus has none
        with self._reading(file, may_be_no_export=has_company and file.opener is not None) as source:
            corpus = None if file.opener else read_corpus(Path(source.path), self.options, source.journal)
            for position, conversation in enumerate(corpus or _read_among_others(source, has_company), 1):
                conversation["id"] = conversation["id"] or InventedId(f"{file.name}#{position}")
                conversation.setdefault("meta", {}).setdefault("file", str(file.name))
                if split:
                    conversation.setdefault("split", split)
                yield conversation
            self.journal.remarks["files" if position else "files with no messages"] += 1

    def _read_together(self, files: list[File], name_files: list[File], vendor: Vendor) -> Iterator[Conversation]:
        """An export whose conversations run on from file to file."""

        def records(files: list[File]) -> Iterator[Record]:
            for file in files:
                where = {"file": str(file.name), "folder": file.name.parent.name or None}
                with self._reading(file) as source:
                    for place, row, value, _ in read_file(_planned(source)):
                        yield Record(
                            f"{place} of {file.name}", row, value | where if isinstance(value, dict) else value
                        )
                self.journal.remarks["files"] += 1

        names = (record.value for record in records(name_files if vendor.names else []))
        return read_records(records(files), Plan(self.options, vendor=vendor), self.journal, names)

    def _first_records(self, file: File) -> list[object]:
        with suppress(InputError, OSError):
            source = Source(self.path / file.name, self.options, Scratch(), file.opener)
            return [record.value for record in islice(read_file(_planned(source)), 20)]
        return []

    @contextmanager
    def _reading(self, file: File, may_be_no_export: bool = False) -> Iterator[Source]:
        """What a program packs beside its export cannot be moved away, so an archive's files need not all be chats."""
        part = self.journal.part(f"{self.journal.name.rstrip('/')}/{file.name}")
        try:
            yield Source(self.path / file.name, self.options, part, file.opener)
        except (InputError, OSError) as error:
            if may_be_no_export and isinstance(error, NoMessages):
                self.journal.skipped["files with no messages"] += 1
                return
            if not self.options.skip_bad:
                raise
            announce(f"Skipped what is left of {error}")
            self.journal.skipped["broken files"] += 1
        self.journal.absorb(part)

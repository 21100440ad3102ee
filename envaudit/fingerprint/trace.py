"""The operations in the user's own code, and what each gave."""

from typing import Literal

from msgspec import Struct, field

from .summaries import Summary


class _Record(Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class Source(_Record, frozen=True):
    """A file of the user's, or a notebook's cell. Its text is not stored."""

    file: str
    key: str  # tells whether two runs had the same code and ENVAUDIT_KEY
    digest: str  # tells whether a file at hand is this one, line for line
    cell: int = 0
    lines: tuple[int, ...] = ()  # those that have an operation


class Site(_Record, frozen=True):
    """One operation in the source, with what it called. It is listed again for another callee."""

    id: str
    source: int
    line: int
    kind: (
        str  # call, operator, subscript, attribute, store, text, build, iterate, item, return, test
    )
    call: str
    libraries: tuple[str, ...] = ()  # the callee's, then the operands'; none for Python's own work
    role: str = ""  # output, text, gather, or a kind of input from outside
    decides: bool = False  # a branch goes by it
    defaults: dict[str, str] = field(default_factory=dict)  # of the parameters that it leaves out


class Pass(_Record, frozen=True):
    """One pass of a site, or a bundle of `count` of them. Other passes go by their places."""

    site: int
    inputs: str  # these three are keyed digests
    result: str  # the same for the same values in any form
    form: str
    test: int = 0
    stream: str = ""  # a rank's name, POOL, or "" for the script's own thread
    first: int = 0  # how many traced passes of the site came before it
    count: int = 1
    size: int = 1  # how many passes it has room for
    values: dict[str, Summary] = field(default_factory=dict)
    rest: str = ""  # where `values` has only the floats, a digest of all else
    shape: str = ""
    error: str = ""  # the type of the exception that it raised

    sources: tuple[int, ...] = ()  # the passes that made its inputs
    through: tuple[int, ...] = ()  # those that may have changed an object or a file that it used
    within: tuple[int, ...] = ()  # the library's call that called this code
    holds: bool = False  # it left something that cannot be read, such as a fitted model
    changes: bool = False  # it changed the object that it is a method of
    writes: bool = False  # to a file
    model: Literal["", "untrained", "trained"] = ""  # if a torch model had a part in it
    file: str = ""  # a digest of the files from outside that it was given
    written_by: str = ""  # a digest of the passes that wrote any others
    draws_before: str = ""  # digests of the global generators that it drew from
    draws_after: str = ""
    excuse: str = ""  # why it may differ between any two runs

    # Only with --values:
    previews: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()


class Trace(_Record, frozen=True):
    sources: tuple[Source, ...] = ()
    sites: tuple[Site, ...] = ()
    tests: tuple[str, ...] = ("",)
    outcomes: dict[str, str] = field(default_factory=dict)  # of each test
    passes: tuple[Pass, ...] = ()  # in the order in which they ended

    def __post_init__(self) -> None:
        places = [(site.source, len(self.sources)) for site in self.sites]
        for each in self.passes:
            places += [(each.site, len(self.sites)), (each.test, len(self.tests))]
            links = (*each.sources, *each.through, *each.within)
            if links:
                places += [(min(links), len(self.passes)), (max(links), len(self.passes))]
        if not all(0 <= place < length for place, length in places):
            raise ValueError("its trace refers to something that it does not hold")

import gzip

import pytest

from helpers.commands import cli_here
from helpers.memories import ENGLISH, FILES, GERMAN, tmx, tuv
from mt_router import Router, RouterError, load_settings
from mt_router.corpora.finding import find_files
from mt_router.corpora.reading import Tally, read_texts


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8", ""), ("utf-8-sig", ".gz"), ("utf-16", ""), ("utf-16", ".GZ")]
)
def test_every_format_gives_the_same_sentences(read, name, encoding, ending):
    content = FILES[name].encode(encoding)
    for language, expected in (("en", ENGLISH), ("de", GERMAN)):
        assert read(name + ending, gzip.compress(content) if ending else content, language) == expected


def test_inline_codes_are_no_text(read):
    paired = 'Press <bpt i="1">&lt;b&gt;</bpt>Stop<ept i="1">&lt;/b&gt;</ept> now'
    assert read("a.tmx", tmx(f"<tu>{tuv('en', paired)}</tu>")) == ["Press Stop now"]
    assert read("a.xlf", FILES["a.xlf"].replace("Stop now", '<g id="1">Stop</g><x id="2"/>now')) == ENGLISH


def test_entities_are_never_expanded_or_fetched(read, tmp_path):
    (tmp_path / "outside.txt").write_text("leaked")
    head, tally = (
        f'<!DOCTYPE tmx [<!ENTITY a "boom"><!ENTITY b SYSTEM "{(tmp_path / "outside.txt").as_uri()}">]>',
        Tally(),
    )
    assert read(
        "a.tmx", tmx("".join(f"<tu>{tuv('en', text)}</tu>" for text in ("&a;", "&b;", "Fine")), head), tally=tally
    ) == ["Fine"]
    assert str(tally) == "1 units kept, 2 skipped (2 uses an XML entity, which is never expanded)"


def test_plural_fuzzy_obsolete_and_untranslated_po_entries(read):
    entries = 'msgid ""\nmsgstr "Language: de"\n\nmsgid "file"\nmsgid_plural "files"\nmsgstr[0] "Datei"\nmsgstr[1] "Dateien"\n\n#, fuzzy\nmsgid "a"\nmsgstr "b"\n\nmsgid "c"\nmsgstr ""\n\n#~ msgid "d"\n#~ msgstr "e"\n'  # noqa: E501
    tally = Tally()
    assert read("a.po", entries) == ["file", "files", "a", "c"]
    assert read("a.po", entries, "de", tally) == ["Datei", "Dateien"]
    assert tally.skipped == {"fuzzy translation": 1, "without de text": 1, "obsolete": 1}


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.tmx", FILES["a.TMX"][:-30], "line 4"),
        ("a.xlf", FILES["a.xlf"][:-9], "line 1"),
        ("a.po", FILES["a.po"][:-4], "line 11"),
        ("a.po", FILES["a.po"].rpartition("msgstr")[0], "line 10"),
        ("a.csv", 'en,de\na,b\n"cut', "line 3"),
        ("a.csv", "en,de\nStop, now,Halt\n", "line 2: 3 cells"),
        ("a.csv", "Open the valve,Ventil öffnen\n", "no header"),
        ("a.jsonl", '{"en": "a"}\n{"en": "b', "line 2"),
        ("a.txt", "a\ncafé\n".encode("cp1252"), "line 2: not UTF-8"),
        ("a.txt.gz", gzip.compress(b"a\n" * 999, mtime=0)[:-9], "truncated"),
        ("a.tmx", FILES["a.xlf"], "not <tmx>"),
        ("a.xlsx", "PK", "not a corpus format"),
    ],
)
def test_a_broken_file_is_an_error_with_its_place(read, name, content, place):
    with pytest.raises(RouterError, match=f"{name}.*{place}"):
        read(name, content)


def test_folders_and_globs(tmp_path):
    for name in ("a.en", "a.de", "a.deu", "b.TXT", ".hidden", "Thumbs.db", "a.docs", "notes.pdf"):
        (tmp_path / name).write_text("text")
    assert [path.name for path in find_files(["."], tmp_path, "en", Tally())] == ["a.en", "b.TXT"]
    assert [path.name for path in find_files(["*.txt", "a.de"], tmp_path, "en", Tally())] == ["b.TXT", "a.de"]
    with pytest.raises(RouterError, match="no file matches"):
        find_files(["*.tmx"], tmp_path, "en", Tally())


def test_init_writes_a_configuration_that_builds(tmp_path):
    (tmp_path / "Legal texts").mkdir()
    (tmp_path / "Legal texts/[2020].tmx").write_text(FILES["a.TMX"], encoding="utf-8")
    (tmp_path / "general.txt").write_text("The weather was fine and we all went for a long walk in the hills.\n")
    assert cli_here("init", tmp_path).returncode == 0
    config = tmp_path / "router.toml"
    assert {name: list(one.corpora) for name, one in load_settings(config).domains.items()} == {
        "legal-texts": ["de", "en"],
        "general": ["en"],
    }
    assert "3 units kept" in cli_here("build", "-c", config).stdout
    assert set(Router.from_config(config).bundle.profiles) == {"de", "en"}
    assert "--force" in cli_here("init", tmp_path).stderr


def test_every_published_file_reads(shared):
    from mt_router.corpora.reading import format_of, read_units

    files = [
        path for path in (shared / "formats").rglob("*.*") if format_of(path) != "text" and "be-utf8" not in path.name
    ]
    assert len(files) > 25
    for path in files:
        texts = [text for unit in read_units(path) for _, text in unit.texts if text.strip()]
        assert texts, path
        assert not any("\ufffd" in text or "<bpt" in text for text in texts), path


@pytest.mark.parametrize(
    ("name", "language", "first", "last"),
    [
        ("po/omegat-file-POFilter-be.po", "be", "а", "я"),
        ("po/libreoffice-sw.ar.po", "ar", "ا", "ي"),
        ("tmx/tico19.en-ar.tmx", "ar", "ا", "ي"),
    ],
)
def test_published_targets_are_in_their_own_script(shared, name, language, first, last):
    letters = [
        letter
        for text in read_texts([shared / "formats" / name], language, Tally())
        for letter in text.lower()
        if letter.isalpha()
    ]
    assert sum(first <= letter <= last for letter in letters) > 0.7 * len(letters)


def test_init_keeps_scripts_apart_and_joins_spellings(tmp_path):
    pairs = {"a": ("eng", "zh-CN"), "b": ("en-GB", "zh-Hant")}
    for name, (english, chinese) in pairs.items():
        unit = f"<tu>{tuv(english, 'Close it')}{tuv(chinese, '关闭')}</tu>"
        (tmp_path / f"{name}.tmx").write_text(tmx(unit), encoding="utf-8")
    cli_here("init", tmp_path)
    domains = load_settings(tmp_path / "router.toml").domains
    assert [list(domain.corpora) for domain in domains.values()] == [["en", "zh-Hans"], ["en", "zh-Hant"]]

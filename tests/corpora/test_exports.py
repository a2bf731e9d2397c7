"""Files as translation tools and spreadsheets export them. All are model-written."""

import json
from xml.sax.saxutils import escape

import pytest

from helpers.commands import cli_here
from helpers.memories import po, tmx, tuv, xliff
from mt_router import RouterError
from mt_router.corpora.reading import Tally, read_aligned

EN = ["Switch off the pump before you open it.", "The filter must be rinsed every week.", "Do not touch the hot pipe."]
DE = [
    "Schalten Sie die Pumpe vor dem Öffnen aus.",
    "Der Filter muss jede Woche gespült werden.",
    "Nicht das Rohr berühren.",
]
PAIRS = list(zip(EN, DE, strict=True))


RTF_UNDERLINE = r"{\ul "


def rows(pattern):
    return "".join(pattern.format(en=en, de=de, n=n) for n, (en, de) in enumerate(PAIRS, 1))


def code(name, native, attributes='id="1"'):
    return f"<{name} {attributes}>{escape(native)}</{name}>"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (escape("<ul><li>Oil</li><li>water</li></ul>"), "Oil water"),
        (escape(escape("<b>Oil</b> & water")), "Oil & water"),
        (f"oil{code('ept', '</td>')}{code('bpt', '<td>')}water", "oil water"),
        (f"oil{code('it', '<w:br/>')}water{code('ut', chr(92) + 'par')}gas", "oil water gas"),
        (f"oil{code('bpt', '<mq:rxt displaytext=' + chr(34) + '&lt;li&gt;' + chr(34) + '>')}water", "oil water"),
        ('<g id="1" ctype="x-html-h1">oil</g><g id="2" ctype="x-html-p">water</g>', "oil water"),
        ('<g id="1">Warnings</g><g id="2">Never</g> <g id="3">o</g>pen', "Warnings Never open"),
        (f"re{code('bpt', RTF_UNDERLINE)}al{code('ept', '}')}ly", "really"),
        (f"caf{code('ph', '&eacute;')} or{code('ph', '<img/>')}tea", "café or tea"),
        ('<bx id="1" ctype="bold"/>Power<ex id="1"/>Point', "PowerPoint"),
        (f"i{code('bpt', '<b>')}Phone{code('ept', '</b>')}", "iPhone"),
        (
            'A <mrk mtype="x-sdl-feedback-deleted">bad <g id="1">old</g></mrk><mrk mtype="x-sdl-added">new</mrk> one',
            "A new one",
        ),
        (
            'A <mrk mtype="x-mq-tc" mq:tctype="del">bad</mrk><mrk mtype="x-mq-tc" mq:tctype="ins">new</mrk> one',
            "A new one",
        ),
    ],
)
def test_a_segment_gives_its_present_words(read, source, words):
    assert read("a.xlf", xliff(f"<trans-unit><source>{source}</source></trans-unit>")) == [words]


def test_xliff_2_keeps_its_native_codes_apart(read):
    data = '<originalData><data id="d">&lt;p&gt;</data></originalData>'
    segment = '<segment><source>oil<pc id="1" dataRefStart="d">water</pc>gas</source></segment>'
    assert read("a.xlf", f'<xliff srcLang="en"><file><unit>{data}{segment}</unit></file></xliff>') == ["oil water gas"]


def test_sdlxliff_defines_its_codes_in_the_header(read):
    tags = f'<tag id="1">{code("bpt", "<cf bold=True>")}</tag><tag id="2">{code("bpt", "<li>")}</tag>'
    unit = '<trans-unit><source>Power<g id="1">Point</g><g id="2">slides</g></source></trans-unit>'
    assert read("a.sdlxliff", xliff(f"<tag-defs>{tags}</tag-defs>{unit}")) == ["PowerPoint slides"]


def test_a_target_that_awaits_translation_is_read_only_if_it_is_one(read):
    unit = "<trans-unit><source>Open it.</source><target state='needs-translation'>{}</target></trans-unit>"
    assert read("a.xlf", xliff(unit.format(EN[0]) + unit.format(DE[0])), "de") == DE[:1]


def test_a_paragraph_gives_its_marked_segments(read):
    def marked(*texts):
        return "".join(f'<mrk mtype="seg" mid="{number}">{text}</mrk>' for number, text in enumerate(texts))

    sides = f"<source>old</source><seg-source>{marked(*EN)}</seg-source><target>{marked(DE[0], EN[1], '')}</target>"
    content = xliff(f"<trans-unit>{sides}</trans-unit>")
    assert (read("a.sdlxliff", content), read("a.sdlxliff", content, "de")) == (EN, DE[:1])


BOTH_SIDES = {
    "tabs.txt": rows("{en}\t{de}\n"),
    "numbered.txt": rows("{n}\tmanual_{n}\t{de}\t{en}\t0.9\n"),
    "titled.txt": "Exported on 2 May\n" + rows("{en}\t{de}\n"),
    "semicolons.txt": rows("{en};{de}\n"),
    "commas.txt": rows('"{en}",{de}\n'),
    "wordfast.txt": rows("20260101~12000{n}\tAB\t0\tEN-US\t{en}\tDE-DE\t{de}\n"),
    "equals.txt": rows("{en} = {de}\n"),
    "aligner.txt": rows("{en} ||| {de}\n"),
    "header.txt": "English;German\n" + rows("{en};{de}\n"),
    "names.csv": "Title of the export\n\nKey,Englisch,German（Germany）\n" + rows("key{n},{en},{de}\n"),
    "notes.csv": "en,de,en_note,Comment (de),Back translation (en),en_old\n" + rows("{en},{de},a b,c d,e f,g h\n"),
    "ids.csv": "id,en_id,No,eng,deu\n" + rows("item{n},{n},{n},{en},{de}\n"),
    "long.csv": "id,locale,value\n" + rows("{n},en-GB,{en}\n{n},de_DE,{de}\n"),
    "sides.csv": "source,target\n" + rows("{en},{de}\n"),
    "stated.tsv": "source_lang\ttarget_lang\tsource\ttarget\n" + rows("de\ten\t{de}\t{en}\n"),
    "stray.tsv": "en\tde\r\n" + rows("{en}\t{de}\r\n").replace("pump ", "pump\r"),
    "mac.csv": "en,de\r" + rows("{en},{de}\r"),
    "ids.jsonl": rows('{{"id": "row", "en": "{en}", "de": "{de}", "de_comment": "a b"}}\n'),
    "unstated.xlf": xliff(rows("<trans-unit><source>{en}</source><target>{de}</target></trans-unit>"), ""),
    "unstated.po": po(rows('msgid "{en}"\nmsgstr "{de}"\n'), "Language: "),
    "named.po": po(rows('msgid "{en}"\nmsgstr "{de}"\n'), "X-Poedit-Language: German"),
    "from-german.po": po(rows('msgid "{de}"\nmsgstr "{en}"\n'), "Language: en_GB", "X-Source-Language: de_DE"),
    "from-unstated.po": po(rows('msgid "{de}"\nmsgstr "{en}"\n'), "Language: en"),
}


@pytest.mark.parametrize("name", BOTH_SIDES)
def test_each_side_is_filed_under_its_own_language_alone(read, name):
    assert (read(name, BOTH_SIDES[name]), read(name, BOTH_SIDES[name], "de")) == (EN, DE)
    for language in ("fr", "id", "no"):
        with pytest.raises(RouterError, match=f"no {language} text"):
            read(name, BOTH_SIDES[name], language)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "Ventil 1\tValve 1\nPumpe 2\tPump 2\n", "2 columns of text.*not clear"),
        ("a.csv", "1,de,Mach zu\n2,en,Shut it\n3,de,Mach auf\n", "no header"),
        ("a.csv", "Begriff,Übersetzung\nGerman,Deutsch\nYes,Ja\n", "no header"),
        ("a.csv", "No,Nein\n" + rows("{en},{de}\n"), "no header"),
        ("a.po", po('msgid "Shut"\nmsgstr "Zu"\n'), "neither stated nor clear.*there is text in en"),
    ],
)
def test_a_file_whose_languages_are_unclear_is_refused_with_the_cause(read, name, content, cause):
    with pytest.raises(RouterError, match=cause):
        read(name, content, "de")


@pytest.mark.parametrize("pattern", ["({n})\t{en}\n", "a)\t{en}\n", "{en}\t{en}\n", "No, it is: {en}\n"])
def test_plain_text_with_separators_stays_whole(read, pattern):
    assert read("a.txt", rows(pattern)) == rows(pattern).replace("\t", " ").splitlines()


def test_indonesian_is_told_from_a_column_of_keys(read):
    assert read("a.csv", "id,en,id\nshut,Shut it,Tutup itu\n", "id") == ["Tutup itu"]


@pytest.mark.parametrize(
    "keys", [("pump.off", "filter.rinse", "warning"), ("PUMP_OFF", "FILTER_RINSE", "W"), ("pump", "filter", "pipe")]
)
def test_keys_are_no_text(read, keys):
    def catalogue(texts, language):
        return po("".join(f'msgid "{key}"\nmsgstr "{text}"\n' for key, text in zip(keys, texts, strict=True)), language)

    assert read("en.po", catalogue(EN, "Language: en")) == EN
    assert read("de.po", catalogue(DE, "Language: de"), "de") == DE
    units = "".join(
        f"<trans-unit><source>{k}</source><target>{t}</target></trans-unit>" for k, t in zip(keys, DE, strict=True)
    )
    for name, content in (("de.po", catalogue(DE, "Language: de")), ("a.xlf", xliff(units))):
        with pytest.raises(RouterError, match="3 with a key for its source"):
            read(name, content)


def test_short_labels_are_no_keys(read):
    entries = 'msgid "Open"\nmsgstr "Datei öffnen"\nmsgid "E-mail"\nmsgstr "Post"\nmsgid "Qu_it"\nmsgstr "Ende"\n'
    assert read("a.po", po(entries, "Language: de")) == ["Open", "E-mail", "Qu_it"]


START, END = xliff("|").split("|")
COPIED = [*PAIRS[:2], (EN[2], EN[2].lower().rstrip("."))]


@pytest.mark.parametrize(
    ("name", "head", "pattern", "tail"),
    [
        ("a.csv", "de,en\n", "{de},{en}\n", ""),
        ("a.po", po("", "Language: de"), 'msgid "{en}"\nmsgstr "<b>{de}</b> "\n', ""),
        ("a.tmx", '<tmx><header srclang="en-US"/>', f"<tu>{tuv('de', '{de}')}{tuv('en', '{en}')}</tu>", "</tmx>"),
        ("a.xlf", START, "<trans-unit><source>{en}</source><target state='final'>{de}</target></trans-unit>", END),
    ],
)
def test_an_untranslated_copy_counts_only_for_its_own_language(read, name, head, pattern, tail):
    content, tally = head + "".join(pattern.format(en=en, de=de) for en, de in COPIED) + tail, Tally()
    assert (read(name, content), read(name, content, "de", tally)) == (EN, DE[:2])
    assert tally.skipped == {"not yet translated": 1}


def test_once_many_copies_agree_they_settle_the_short_ones(read):
    content = f"de,en\n{DE[0]},{EN[0]}\n" + f"{EN[1]},{EN[1]}\n" * 20 + "Die Hand,Die Hand\n"
    assert read("a.csv", content, "de") == DE[:1]


def test_a_confirmed_name_and_another_variety_are_no_copies(read):
    unit = "<trans-unit><source>{0}</source><target state='{1}'>{0}</target></trans-unit>"
    assert read("a.xlf", xliff(unit.format("Hotel", "final") + unit.format("Open", "new")), "de") == ["Hotel"]
    british = xliff(unit.format(EN[0], "new"), 'source-language="en-US" target-language="en-GB"')
    assert read("a.xlf", british, "en-GB") == EN[:1]


@pytest.mark.parametrize(
    ("written", "wanted", "other"), [("sr@latin", "sr-Latn", "sr-Cyrl"), ("zh_TW", "zh-Hant", "zh-CN")]
)
def test_scripts_never_mix(read, written, wanted, other):
    content = po('msgid "Open"\nmsgstr "Otvori"\n', f"Language: {written}")
    assert read("a.po", content, wanted) == ["Otvori"]
    with pytest.raises(RouterError, match=f"no {other} text"):
        read("a.po", content, other)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_stray_carriage_return_keeps_lines_aligned(tmp_path, line_end):
    (tmp_path / "a.en").write_bytes(line_end.join(["One\rtwo", "", "Three\u2028four\x0c", "Five"]).encode())
    assert read_aligned(tmp_path / "a.en", "en") == ["One two", "", "Three\u2028four\x0c", "Five"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "iso-8859-1"])
def test_forbidden_characters_cost_one_unit_at_most(read, encoding):
    damaged = ["a\x0bb\0c", "a&#x1F;b&#65535;c", "a&nbsp;b&#xD83D;c", "Caf&eacute; R&D", "<![CDATA[a&b]]>", "x &own; y"]
    units = [f"<tu>{tuv('en', text)}</tu>" for text in ["Café"] * 2000 + damaged * 300]
    head, tally = f'<?xml version="1.0" encoding="{encoding.removesuffix("-le")}"?>', Tally()
    texts = read("a.tmx", tmx("".join(units), head).encode(encoding), tally=tally)
    assert texts == ["Café"] * 2000 + ["a b c", "a b c", "a b c", "Café R&D", "a&b"] * 300
    assert tally.skipped == {"uses an XML entity, which is never expanded": 300}


def test_the_shared_cases(shared, bilingual):
    for case in json.loads((shared / "inputs/cases.json").read_text(encoding="utf-8")):
        path, expected = shared / "inputs" / case["file"], case["expected"]
        if isinstance(expected, list):
            done = cli_here("read", path, "--lang", case["language"])
            assert (done.stdout.splitlines(), done.returncode) == (expected, 0 if expected else 2), path.name
        else:
            decision = json.loads(cli_here("route", path, "-c", bilingual).stdout)
            found = {"sentences": len(decision["sentences"]), "detected_lang": decision.get("detected_lang")}
            assert expected.items() <= found.items(), path.name

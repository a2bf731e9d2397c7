from helpers.commands import cli, cli_here
from helpers.memories import po
from helpers.texts import GOVERNMENT, NEWS


def test_it_prints_the_visible_text_and_the_tally_with_no_configuration(tmp_path):
    (tmp_path / "a.txt").write_text("<b>Größe</b> of {name}\n\nhttps://example.org\nStop \x1b[2J\n", encoding="utf-8")
    done = cli("read", "a.txt", "--lang", "EN", cwd=tmp_path, env={"LC_ALL": "C"})
    assert (done.returncode, done.stdout) == (0, "Größe of\nStop [2J\n")
    assert done.stderr == "2 units kept, 2 skipped (1 empty, 1 with only markup, placeholders or addresses)\n"


def test_it_warns_of_another_language(tmp_path):
    (tmp_path / "a.txt").write_text(f"{NEWS}\n{GOVERNMENT}\n")
    assert "mostly in en, not fr" in cli_here("read", tmp_path / "a.txt", "--lang", "fr").stderr
    assert "warning" not in cli_here("read", tmp_path / "a.txt", "--lang", "en-GB").stderr


def test_it_takes_the_language_of_msgid(tmp_path):
    (path := tmp_path / "a.po").write_text(po('msgid "Zu"\nmsgstr "Fermé"\n', "Language: fr"), encoding="utf-8")
    assert cli_here("read", path, "--lang", "de", "--po-source-lang", "de").stdout == "Zu\n"
    refused = cli_here("read", path, "--lang", "de")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "there is text in en, fr" in refused.stderr

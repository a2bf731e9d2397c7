import json

from helpers.commands import cli_here


def test_check_engine_sees_a_translation_leave_its_domain(bilingual):
    def same(translation):
        files = (bilingual.parent / "held" / name for name in ("news.test.en", translation))
        return json.loads(
            cli_here("check-engine", *files, "-c", bilingual, "--lang", "en", "--target-lang", "de", "--json").stdout
        )["same_nearest_domain"]

    assert same("news.test.de")
    assert not same("manuals.test.de")

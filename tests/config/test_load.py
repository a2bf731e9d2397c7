import pytest

from helpers.commands import cli
from mt_router import RouterError, load_settings

ENGINE = '[engines.Law]\ntopic = "mt.law"\n'
CONNECTOR = f"{ENGINE}[engines.Law.connector]\n"


@pytest.fixture
def load(tmp_path):
    def loaded(text, encoding="utf-8"):
        (tmp_path / "router.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "router.toml")

    return loaded


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[engines.law]\ntopc = "a"', "engines.law.topc: unknown key; did you mean 'topic'?"),
        ("[Kafka]", "Kafka: unknown key; did you mean 'kafka'?"),
        ("[engines.law]", "engines.law.topic: this key is required"),
        ('[engines.law]\ntopic = "a b"', "engines.law.topic: Kafka allows"),
        ('[engines.law]\ntopic = "mt.documents"', "engines.law.topic: choose another"),
        ("[profiles]\norder = 7", "profiles.order: should be less than or equal to 6"),
        ('[domains.law.corpora]\nenglish = "a"', "domains.law.corpora.english: 'english' is not a language tag"),
        ('[domains.background.corpora]\nen = "a"', "choose another name"),
        ('[domains."../x".corpora]\nen = "a"', "use up to 64 letters"),
        (f'[domains.law.corpora]\nen = "a"\n{ENGINE}domains = ["lwa"]', "no domain 'lwa'; use one of law"),
        (f'{ENGINE}when_stalled = "divert"', "needs consumer_group"),
        (f"{ENGINE}[quality.other]\nlaw = 1", "quality.other: there is no such engine"),
        ('bundle = "C:\\Users\\me"', "line 1, column"),
        ('[kafka.sasl]\nmechanism = "plain"\nusername = "u"\npassword = "hunter2"', "unencrypted"),
        ('[kafka.sasl]\nmechanism = "x"\npasword = "hunter2"', "did you mean 'password'"),
        ("[kafka.options]\nacks = 1", "remove acks; it would break the delivery guarantee"),
        ('[kafka.options]\n"isolation.level" = "x"', "remove isolation.level; it would break"),
        ('[kafka.options]\nsasl_plain_password = "hunter2"', "[kafka.tls] and [kafka.sasl] set it"),
        ('[kafka.options]\n"client.rack" = "a"', "did you mean 'client_rack'?"),
        ('[kafka.options]\nproxy_url = "me:hunter2@proxy"', "kafka.options.proxy_url: start it with socks5://"),
        ("[kafka.options]\nrequest_timeout_ms = 30", "request_timeout_ms: should be greater than or equal to 100"),
        ('[kafka]\nreplay_topic = "mt.documents"', "replay_topic"),
        (f'{CONNECTOR}kind = "google"', "connector.kind: should be 'libretranslate'"),
        (f'{CONNECTOR}kind = "openai"\nurl = "http://localhost"', "kind = 'openai' needs model"),
        (f'{CONNECTOR}kind = "deepl"', "needs api_key_env or api_key_file"),
        (f'{CONNECTOR}kind = "deepl"\napi_key = "hunter2"', "a key cannot be written here"),
        (f'{CONNECTOR}kind = "apertium"\nmodel = "m"', "takes no model"),
        (f'{CONNECTOR}kind = "apertium"\nurl = "localhost:2737"', "starts with http://"),
        (f'{CONNECTOR}kind = "apertium"\nurl = "https://me:hunter2@a.example"', "leave out any password"),
        (f'{CONNECTOR}kind = "deepl"\nurl = "http://a.example"\napi_key_env = "K"', "would travel unencrypted"),
        (f'{CONNECTOR}kind = "python"\ncallable = "a.py"', "write module:function"),
        (f'{CONNECTOR}kind = "python"\ncallable = "a:b"\n[engines.b]\ntopic = "mt.law"', "a topic of its own"),
        (f'{CONNECTOR}kind = "python"\ncallable = "a:b"\n[kafka]\nresult_topic = "mt.law"', "kafka.result_topic"),
        ('[api.keys.a]\ntenant = "a"', "api.keys.a: name the key"),
    ],
)
def test_a_mistake_is_one_line_with_the_key_and_remedy(load, text, expected):
    with pytest.raises(RouterError) as raised:
        load(text)
    assert expected in str(raised.value)
    assert "\n" not in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_files_as_windows_saves_them(load, tmp_path):
    assert load(ENGINE.replace("\n", "\r\n"), "utf-8-sig") == load(ENGINE)
    assert load(ENGINE).bundle == tmp_path / "bundle"
    with pytest.raises(RouterError, match="save it as UTF-8"):
        load(ENGINE, "utf-16")


def test_the_environment_overrides_the_file(load, monkeypatch):
    monkeypatch.setenv("MT_ROUTER_HTTP__PORT", "1234")
    monkeypatch.setenv("MT_ROUTER_ENGINES__LAW__TARGET_LANGS", '["DE", "pt_br"]')
    monkeypatch.setenv("MT_ROUTER_PORT", "tcp://127.0.0.1:9464")  # as Kubernetes sets it
    settings = load(ENGINE + "[http]\nport = 1")
    assert (settings.http.port, settings.engines["Law"].target_langs) == (1234, ["de", "pt-BR"])
    monkeypatch.setenv("MT_ROUTER_KAFAK__GROUP_ID", "x")
    with pytest.raises(RouterError, match=r"MT_ROUTER_KAFAK__GROUP_ID.*did you mean 'kafka'"):
        load(ENGINE)


def test_the_command_shows_no_traceback(tmp_path):
    done = cli("build", "-c", tmp_path / "absent.toml")
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1

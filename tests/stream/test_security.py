"""TLS, SASL and ACLs on a real broker of its own."""

import base64
import json
import subprocess
import time
from contextlib import closing

import pytest
from confluent_kafka.admin import AclBinding, AclOperation, AclPermissionType, ResourcePatternType, ResourceType

from helpers.commands import cli
from helpers.needs import own_cluster, program
from helpers.pipeline import Pipeline, wait_for
from helpers.texts import document

PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in ("broker", "router", "stranger"):
        options = [
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-days",
            "2",
            "-subj",
            f"/CN={name}",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
        ]
        subprocess.run(
            [program("openssl"), "req", "-x509", *options, "-keyout", f"{name}.key", "-out", f"{name}.crt"],
            cwd=folder,
            check=True,
            capture_output=True,
        )
    (folder / "broker.pem").write_text((folder / "broker.key").read_text() + (folder / "broker.crt").read_text())
    (folder / "password").write_text(PASSWORD + "\r\n")
    claims = ({"alg": "none"}, {"sub": "router", "iat": int(time.time()) - 60, "exp": int(time.time()) + 3600})
    (folder / "token").write_text(
        "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in claims)
    )
    return folder


@pytest.fixture(scope="module")
def cluster(keys):
    modules = "org.apache.kafka.common.security"
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "router.crt",
        "listener.name.mutual.ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.login.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_router="{PASSWORD}";'
        ),
        "listener.name.login.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
        "listener.name.login.oauthbearer.sasl.jaas.config": (
            f'{modules}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # the tests' own plaintext clients
    }
    scram = ["--add-scram", f"SCRAM-SHA-512=[name=router,password={PASSWORD}]"]
    with own_cluster(
        listeners={"LOGIN": "SASL_SSL", "MUTUAL": "SSL"}, settings=settings, format_options=scram
    ) as running:
        yield running


@pytest.fixture
def secured(cluster, sample, tmp_path):
    with closing(Pipeline(cluster.address(), sample, tmp_path, "partitions = 1")) as pipeline:
        yield pipeline


def grant_least_acls(pipeline, without=()):
    """Exactly those in docs/security.md."""
    outputs = [pipeline.topic(name) for name in ("manuals", "government", "news", "general", "dead-letters")]
    rules = [
        ("TOPIC", pipeline.input, "READ"),
        ("GROUP", pipeline.prefix, "READ"),
        ("TRANSACTIONAL_ID", f"{pipeline.prefix}-", "WRITE"),
    ]
    rules += [("TOPIC", topic, operation) for topic in outputs for operation in ("WRITE", "DESCRIBE_CONFIGS")]
    grant(pipeline, [rule for rule in rules if rule[1:] not in without])


def replay_acls(pipeline):
    progress = pipeline.settings.kafka.replay_progress_topic
    return [
        *(("TOPIC", topic, "READ") for topic in (pipeline.dead, pipeline.input, progress)),
        *(("TOPIC", topic, "WRITE") for topic in (pipeline.input, progress)),
        ("TOPIC", pipeline.input, "DESCRIBE_CONFIGS"),
        ("GROUP", f"{pipeline.prefix}-replay-", "DESCRIBE"),
        ("TRANSACTIONAL_ID", f"{pipeline.prefix}-replay", "WRITE"),
    ]


def grant(pipeline, rules):
    bindings = [
        AclBinding(
            ResourceType[kind],
            name,
            ResourcePatternType["PREFIXED" if name.endswith("-") else "LITERAL"],
            "User:router",
            "*",
            AclOperation[operation],
            AclPermissionType.ALLOW,
        )
        for kind, name, operation in rules
    ]
    for created in pipeline.admin.create_acls(bindings).values():
        created.result()


def environment(cluster, keys, mechanism, **changes):
    values = {
        "bootstrap_servers": cluster.address("LOGIN" if mechanism else "MUTUAL"),
        "tls__ca_file": keys / "broker.crt",
    }
    values |= {
        None: {"tls__cert_file": keys / "router.crt", "tls__key_file": keys / "router.key"},
        "PLAIN": {"sasl__username": "router", "sasl__password": PASSWORD},
        "SCRAM-SHA-512": {"sasl__username": "router", "sasl__password_file": keys / "password"},
        "OAUTHBEARER": {"sasl__token_file": keys / "token"},
    }[mechanism] | ({"sasl__mechanism": mechanism} if mechanism else {})
    return {f"MT_ROUTER_KAFKA__{name.upper()}": str(value) for name, value in (values | changes).items() if value}


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-512", "PLAIN", "OAUTHBEARER", None])
def test_each_login_works_with_the_least_acls(secured, cluster, keys, mechanism):
    grant_least_acls(secured)
    worker = secured.start(env=environment(cluster, keys, mechanism)).ready()
    secured.send(document())
    secured.send(b"[]")
    assert len(secured.reader().until(2)) == 2
    assert PASSWORD not in worker.log() + worker.get("/metrics")[1]


def test_a_wrong_password_or_certificate_is_named_and_not_printed(secured, cluster, keys):
    wrong = environment(cluster, keys, "SCRAM-SHA-512", sasl__password_file=None, sasl__password="wrong-secret")
    worker = secured.start(env=wrong)
    untrusted = cli(
        "topics", "-c", secured.config, env=environment(cluster, keys, "PLAIN", tls__ca_file=keys / "stranger.crt")
    )
    assert untrusted.returncode == 2
    assert "certificate" in untrusted.stderr
    assert worker.process.wait(90) == 2
    assert "refused the login" in worker.log()
    assert "wrong-secret" not in worker.log()


def test_a_denied_topic_is_named_and_loses_nothing(secured, cluster, keys):
    topic, login = secured.topic("manuals"), environment(cluster, keys, "SCRAM-SHA-512")
    grant_least_acls(secured, without=[(topic, "WRITE"), (topic, "DESCRIBE_CONFIGS")])
    refused = secured.start(env=login)
    assert refused.process.wait(90) == 2
    assert f"denied access to the topic {topic}" in refused.log()
    grant_least_acls(secured, without=[(topic, "WRITE")])
    describe = AclBinding(
        ResourceType.TOPIC,
        topic,
        ResourcePatternType.LITERAL,
        "User:router",
        "*",
        AclOperation.DESCRIBE,
        AclPermissionType.ALLOW,
    )
    secured.admin.create_acls([describe])[describe].result()
    worker = secured.start(env=login).ready()
    secured.send(document())
    (letter,) = secured.reader("dead-letters").until(1)
    assert (
        dict(letter.headers())["mt-router-message"].decode() == f"{topic}, the topic of the engine manuals, is denied"
    )
    assert any("denied" in event["cause"] and topic in event["cause"] for event in worker.events("reconnecting"))
    grant_least_acls(secured)
    grant(secured, replay_acls(secured))
    wait_for(lambda: not worker.metric("topic_unavailable"), "the grant")
    replayed = cli("dead-letters", "replay", "-c", secured.config, env=login)
    assert replayed.stdout == "1 dead letter(s) sent back\n", replayed.stderr
    reader = secured.reader("manuals")
    reader.until(1)
    assert len(reader.drain()) == 1

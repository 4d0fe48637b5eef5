import base64
import random
import string
import time
import uuid

import pytest

from rlm_common.masking import Masker, slice_outside_secrets

RNG = random.Random(1)


def word(length, alphabet=string.ascii_letters + string.digits):
    return "".join(RNG.choices(alphabet, k=length))


def private_key(kind="RSA "):
    body = base64.b64encode(RNG.randbytes(700)).decode()
    lines = [body[at : at + 64] for at in range(0, len(body), 64)]
    return [f"-----BEGIN {kind}PRIVATE KEY-----", *lines, f"-----END {kind}PRIVATE KEY-----"]


# Built here, so that no scanner takes this file for a leak.
SECRETS = [
    ("key={}", "AKIA" + word(16, string.ascii_uppercase + "234567")),
    ("aws_secret_access_key = {}", word(40)),
    ("token: {}", "ghp_" + word(36)),
    ('"log":"used\\n{}"', "github_pat_" + word(82)),
    ("Bearer%20{}&x", "sk-proj-" + word(80)),
    ("{}", "sk-ant-api03-" + word(90)),
    ("stripe {}", "sk_live_" + word(24)),
    ("?key={}", "AIza" + word(35)),
    ("{}", "xoxb-1234567890-" + word(24)),
    ("jwt={};", f"eyJ{word(30)}.eyJ{word(60)}.{word(43)}"),
    ("postgres://app:{}@db:5432/shop", "hunter2"),
    ("redis://:{}@cache", "p@ss:word"),
    ("Authorization: Basic {}", base64.b64encode(b"alice:correct horse 1").decode()),
    (r'["{{\"Authorization\": \"Bearer {}\"}}"]', "t9" + word(30)),
    (r"{{\"SecretAccessKey\": \"{}\"}}", word(40)),
    ("HTTP_AUTHORIZATION=bearer {}", "t9" + word(30)),
    ("'authorization' => ['Bearer {}']", "t9" + word(30)),
    (r"mysql:\/\/app:{}@db", "Zq" + word(12)),
    ("postgres://me@corp.com:{}@db/shop", "hunter2"),
    *(
        ("postgres://app:{}@db/shop", secret)
        for secret in ("$ecretPW1", "*starPW", "123#PW5", "it'sPW", "Zq8/x+Y/k=")
    ),
    ("jdbc:postgresql://db/shop?user=app&password={}&ssl=true", "hunter2"),
    ("'jdbc:sqlserver://db;Password={}'", "hunter"),
    (r"postgres://db/shop?user=app\u0026password={}\u0026ssl=true", "hunter2"),
    (r"mysql:\\/\\/app:{}@db\\/shop", "hunter2"),
    ("Server=db; User Id=sa; Password={}; failed", "hunter2"),
    *((f"Server=db;Pwd={each};x", "hunter 2;b") for each in ('"{}"', "'{}'", "{{{}}}", r"\"{}\"")),
    *(
        (f"Server=db;Password={quote}{{}}{quote};x", f"{mark}Zq8hunter")
        for quote in ("'", "''", '"')
        for mark in "#$%(*-/=?[`{"
    ),
    ("Authorization: Basic {}", "cm9vdDpyb290"),
    ("Authorization:\tBearer\t{}", word(28, string.ascii_lowercase)),
    ("Authorization: ApiKey {}", word(30) + "=="),
    ("Authorization: Bot {}", f"{word(24)}.{word(6)}.{word(27)}"),
    ("Authorization: {}", word(32, "0123456789abcdef")),
    ('("Authorization", "Bearer {}")', word(32)),
    ('{{"name": "Authorization",\n    "value": "Bearer {}"}}', word(32)),
    ("{}", "xapp-1-A0123456789-" + word(40)),
    ("{}", "glrt-" + word(22)),
]


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_a_credential_is_masked_and_can_be_put_back(template, secret):
    text, masker = f"12:00 INFO {template.format(secret)} done", Masker("salt")
    assert Masker().mask(text) == f"12:00 INFO {template.format('[secret]')} done"
    masked = masker.mask(text)
    assert secret not in masked
    assert (masker.mask(masked), masker.unmask(masked), masker.count) == (masked, text, 1)


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_no_cut_leaves_a_part_of_a_credential_to_be_seen(template, secret):
    text = f"12:00 INFO {template.format(secret)} done"
    for cut in range(len(text)):
        head, tail = slice_outside_secrets(text, 0, cut), slice_outside_secrets(text, cut, len(text))
        assert text[:cut].startswith(head)
        assert text[cut:].endswith(tail)
        assert secret[:5] not in Masker().mask(head)
        assert secret[-5:] not in Masker().mask(tail)
    assert slice_outside_secrets(text, 2, len(text) - 2) == text[2:-2]


@pytest.mark.parametrize(
    "text",
    [
        str(uuid.UUID(int=RNG.getrandbits(128))),
        word(40, "0123456789abcdef"),
        f"sha256:{word(64, '0123456789abcdef')}",
        f"sha512-{base64.b64encode(RNG.randbytes(64)).decode()}",
        f"task-{word(32)} disk-{word(40)}",
        "https://example.com:8443/users/ann@example.com ssh://git@example.com:22/repo",
        "https://example.com:8443?mail=ann@example.com",
        "postgres://app:${PASSWORD}@db",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_HERE",
        "def f(authorization: HTTPAuthorizationCredentials): self.authorization = oauth2_client.credentials",
        "Card authorization: 2024011500012345678901, Authorization: AWS4-HMAC-SHA256 Credential=x",
        "ASIAPACIFICREGIONALX",
        'dsn = "Server=db;Password=" + password + ";Pwd={self.pw};Pwd={0};Pwd={env[1]};Pwd=\'%s\'"',
        "https://example.com,12:30,bob@example.com",
        "https://example.com:8443|bob@example.com",
        "https://example.com?at=10:00&to=bob@example.com",
        "uses: docker://alpine:3.8@sha256:0a1b",
        "https://app:#{password}@db",
        'if line == "-----BEGIN PRIVATE KEY-----": return',
        "db://app:$DB_PASSWORD@db db://app:$password@db db://app:****@db 'db://app:'+password+'@db'",
        "['http://web:80','ann@example.com'] git+ssh://git@example.com:team/repo@v1",
        "/login?password=${PASSWORD}&pwd=***&passwd=&password=%s",
        "Authorization: Basic authentication is required. Authorization: Bearer <token>",
        "Authorization: Bearer accessToken, authorization: https://example.com/oauth2/authorize",
        "Authorization: Failed 2024-01-01T10:00:00, authorization = base64.b64encode(pair)",
        f'"Authorization","{uuid.UUID(int=RNG.getrandbits(128))}" authorization: user {word(20)}',
    ],
    ids=lambda text: text[:30],
)
def test_ordinary_text_is_untouched(text):
    assert Masker().mask(text) == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", "\n    ", " "])
@pytest.mark.parametrize("kept", [None, 4])
def test_a_private_key_is_masked_whole_or_cut_short(line_end, kept):
    lines = private_key()[:kept]
    masked = Masker().mask(line_end.join(lines))
    assert masked == line_end.join([lines[0], "[secret]", *([] if kept else lines[-1:])])


@pytest.mark.parametrize("form", ["10:00:00 INFO KeyLoader: {}", "+{}", '{{"msg":"{}","by":"KeyLoader"}}'])
def test_the_short_last_line_of_a_key_is_masked_where_its_lines_have_a_prefix(form):
    key = private_key()
    key[-2] = word(22) + "=="
    text = "\n".join(map(form.format, key))
    masked = Masker(private_keys=lambda: text).mask(text)
    assert not any(line in masked for line in key[1:-1])
    assert masked.count("KeyLoader") == text.count("KeyLoader")


@pytest.mark.parametrize("unit", ["Authorization:", "Authorization=Ab-", "://a@a:'a", "?password=$"])
def test_text_that_is_all_near_misses_takes_linear_time(unit):
    start = time.process_time()
    Masker().mask(unit * 10_000 + "(")
    assert time.process_time() - start < 1


def test_different_secrets_stay_different_and_a_tag_tells_nothing_without_the_salt():
    first, second = (f"db://u:{password}@h" for password in ("one", "two"))
    assert len({Masker("a").mask(first), Masker("a").mask(second), Masker("b").mask(first)}) == 3


@pytest.mark.parametrize("seed", range(3))
def test_any_text_comes_back_whole(seed):
    rng = random.Random(seed)
    parts = [secret for _, secret in SECRETS] + private_key()[:3] + ["://", ":", "@", " ", "\n", "a", "é"]
    for _ in range(300):
        text, masker = "".join(rng.choices(parts, k=8)), Masker("salt")
        assert masker.unmask(masker.mask(text)) == text


@pytest.mark.parametrize(
    "text", ["http://db:8080/users/ann@corp.example", "http://host:port/to/ann@corp", "http://[::1]:80/a@b"]
)
def test_a_path_after_a_port_is_no_password(text):
    assert Masker().mask(text) == text

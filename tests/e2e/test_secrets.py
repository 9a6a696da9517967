"""Nothing leaks: secrets are masked in every result, and `top` keeps command lines to itself."""

import json
import shlex
import shutil

import pytest

from documents import document, key, save, table
from harness import hwassay, need_program, needs_x86
from watching import FAST, Processes, need_sampler, rows

SUFFIXES = ["txt", "json", "csv", "html", "prom", "md"]

# Command lines as a shell reads them. What must be masked stands between « and ».
LINES = [
    "env API_KEY=«k» 'DB_PASSWORD=«two words»' PGPASSWORD=«p» MYSQL_PWD=«p» hf_token=«t» ./prog",
    "env AWS_SECRET_ACCESS_KEY=«k» GITHUB_PAT=«t» apiKey=«k» APIKEY=«k» KEY2=«k» 'TOKEN=«=a&b»'",
    "prog --password «p» --api-key=«k» -token «-t» --clientSecret '«a b»' --size 3",
    "prog --use-auth --token «t» --otp «1» --no-password --verbose",
    "java -Dpassword=«p» -Djavax.net.ssl.keyStorePassword=«p» -DAPI_KEY=«k» -jar a.jar",
    "docker run -e TOKEN=«t» '--env=SECRET=«a b»' --build-arg=NPM_TOKEN=«t» image",
    "prog postgres://app:«p»@db:5432/main redis://:«p»@cache --url=https://u:«p@s/s#1»@host/x",
    "git clone https://«ghp_0123456789abcdefghij»@example.org/a ssh://git@example.org:22/b",
    "prog DATABASE_URL=mysql://u:«1234»@h 'https://h/p?a=1&access_token=«t»&b=2&sig=«s»'",
    "prog 'Server=db;Password=«p;Database=x»' jdbc:postgresql://db/x?password=«p»",
    "curl -H 'Authorization: «Bearer t»' -H X-Api-Key:«k» -u «me:p» -d '{\"password\": «\"p\"}»'",
    "env API_KEYS=«a,b» DBPASS=«p» prog 'root:«p»@tcp(db)/x' -H 'X-Mine: Bearer «t»'",
    "prog --cpus S0:0@S1:0 host:/a@b image:1@sha256:0a --bypass=1 --num-keys 7",
    "env 'CONN=DRIVER={ODBC};SERVER=db;UID=sa;PWD=«p»' OPENAIKEY=«k» REDISPASS=«p» API_KEY+=«k» a",
    "prog Admin:«p»@db postgres://u:«2024/x»@db/x",
    "aws configure set aws_secret_access_key «k» --profile set region north",
    "mysql -uroot -p«p» db",
    "sshpass -p «p» true",
    "sh -c 'API_KEY=«k» ./prog --token «t» --size 3'",
    'bash -lc \'export PASS=«"a b"»\nSECRET=«$(echo a b)» env "TOKEN=«a b»" ./prog\'',
    "sh -c 'curl -H \"Authorization: «Bearer t»\" https://u:«p»@h --password \\\n  «a\\ b» -v'",
    'python3 -c \'login(password = «"a b")» ; run(["--token", «"t"])»\'',
    "prog --max-tokens 5 --tokenizer=bpe --author me --keyboard=us MONKEY=1 --passes=3 -p 80",
    "prog --key-file k.pem KEY_BITS=256 PWD=/tmp http://host:80/a@b std::key::less tokens.txt",
]


def unmarked(text):
    return text.replace("«", "").replace("»", "")


def masked(text):
    head, *parts = text.split("«")
    return head + "".join("***" + part.partition("»")[2] for part in parts)


def shown(tmp_path, content):
    process = hwassay("show", save(tmp_path / "in.json", content), "--format=json")
    return json.loads(process.stdout)


@pytest.mark.parametrize("line", LINES)
def test_just_the_secrets_of_a_command_line_are_masked(tmp_path, line):
    words = shlex.split(line)
    once = shown(tmp_path, document(argv=map(unmarked, words)))
    assert once["run"]["argv"][1:] == [masked(word) for word in words]
    assert shown(tmp_path, once)["run"] == once["run"]


@pytest.mark.parametrize("command", [["stat"], ["report", "--time-only"]])
def test_no_format_holds_a_secret_and_the_program_still_gets_it(tmp_path, command):
    (folder := tmp_path / "token=hunter1").mkdir()
    program = shutil.copy(need_program("env"), folder / "password=hunter2")
    files = [f"-o{tmp_path}/out.{suffix}" for suffix in SUFFIXES]
    words = ["API_KEY=hunter3", "URL=https://me:hunter4@host", "printenv", "API_KEY", "URL"]
    process = hwassay(*command, "--details", *files, "--", program, *words)
    assert process.stdout == "hunter3\nhttps://me:hunter4@host\n"
    assert "hunter" not in process.stderr
    for suffix in SUFFIXES:
        assert "hunter" not in (tmp_path / f"out.{suffix}").read_text()
    assert "API_KEY=***" in (tmp_path / "out.html").read_text()


def test_every_part_of_a_saved_result_is_masked(tmp_path):
    text = "ran https://me:«hunter»@host with TOKEN=«hunter» and --password «hunter» at key: 3"
    code = "--- a.cl\n// https://me:«hunter»@host/a.js?token=«hunter»\nint key=3; x = y&key==2;"
    finding = dict.fromkeys(("id", "message", "subject", "remedy"), unmarked(text))
    old = document(
        table("t", [key("name")], [{"name": unmarked(text)}], caption=unmarked(text)),
        table("processes", [key("arguments")], [{"arguments": "curl -H 'Cookie: hunter'"}]),
        conditions={"from": unmarked(text)},
        title=unmarked(text),
        summary=[unmarked(text)],
        findings=[finding],
        listings=[
            {"id": "l", "title": unmarked(text), "text": unmarked(one)} for one in (code, text)
        ],
    )
    clean = shown(tmp_path, old)
    assert "hunter" not in json.dumps(clean) and clean["title"] == masked(text)
    assert clean["listings"][0]["text"] == masked(code)
    for command in ("show", "diff"):
        process = hwassay(command, *[tmp_path / "in.json"] * 2, "--format=json")
        assert "hunter" not in process.stdout


@pytest.mark.parametrize(
    "line",
    [
        "for(pass=1;pass<n;pass++) key=a[pass]; /* the key */ if (key=='q') token=next(--key);",
        'printf("bad key", "x"); lookup("key", "name"); const char *key_file = "a.pem";',
        'const char *api_key = "«k»"; char token[] = "«a \\" b»"; if (password == "«p»") n++;',
        '#define DB_PASSWORD "«p»"',
        'connect("postgres://app:«p»@db", "user=me password=«p»"); // TOKEN=«t»',
        "headers = {'Authorization': '«Bearer t»'}  # from https://me:«p»@host",
    ],
)
def test_source_code_loses_its_secret_strings_and_nothing_else(tmp_path, line):
    source = table("annotated_source", [key("text")], [{"text": unmarked(line)}])
    assert rows(shown(tmp_path, document(source)), "annotated_source")[0]["text"] == masked(line)


@needs_x86
def test_top_gives_command_lines_only_when_asked_and_then_masked(tmp_path):
    need_sampler()
    url = f"https://me:{'hunter' * 50}@host"
    with Processes() as processes:
        script = "echo; while :; do :; done"
        busy = processes.work("sh", "-c", script, "private", "--token", "a hunter", url)
        watch = ("top", "-p", busy.pid, "--duration", "0.3", "--details", *FAST)
        plain = hwassay(*watch, *(f"-o{tmp_path}/out.{suffix}" for suffix in SUFFIXES))
        (asked,) = rows(json.loads(hwassay(*watch, "--arguments").stdout), "processes")
    assert rows(json.loads(plain.stdout), "processes", command="sh", arguments=None)
    assert not any("private" in path.read_text() for path in tmp_path.iterdir())
    assert asked["arguments"].endswith("private --token *** https://me:***@host")

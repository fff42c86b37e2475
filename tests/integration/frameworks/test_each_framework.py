"""Each row of the table of frameworks, against the real tool."""

import json
import re

import pytest

from harness.frameworks import FAIL, NEEDS_URL, PASS, blamed, paste, reach, repeats, shell

pytestmark = pytest.mark.heavy

PATIENT = {"timeout": 600}
URL = {"DATABASE_URL": "db://db.test"}
# Quotes, a pattern's and a glob's marks, XML, an annotation and an option.
ODD = "-it's \"a\" (b|c)+ [d]* $e \\f <g>&%0A é"


def title(suite, text):
    return re.sub(r"\W", "", text) if suite.names_are_words else text


def test_compare_lists_what_differs_and_why_explains_it(suite):
    jar = suite.jar
    jar.write(jar.home / ".apprc")
    suite.write(
        one={"same": PASS, "broken": FAIL, "homely": shell("test -f ~/.apprc")},
        two={"gated": [NEEDS_URL, FAIL], "gated_not": PASS},
    )
    result = jar.run("compare", "--json", "--", *suite.command, env=URL, **PATIENT).check(1)
    found = json.loads(result.stdout)["differences"]
    assert [(re.search("gated|homely", each["test"])[0], each["outside"], each["inside"])
            for each in found] == [("gated", "failed", "skipped"), ("homely", "passed", "failed")]
    assert "2 differences in 5 tests, with 1 new skip" in result.stderr

    listing = jar.run("compare", "--", *suite.command, env=URL, **PATIENT).check(1).stdout
    skip, failure = (paste(jar, line, env=URL).check().stderr
                     for line in re.findall("^ +(belljar why .*)", listing, re.M))
    assert re.findall(r"  (\w+ = .*)", skip) == ["env = DATABASE_URL"]
    assert "is skipped in the normal jar, but can be failed" in skip
    assert re.findall(r"  (\w+ = .*)", failure) == ["read = ~/.apprc"]


def test_blame_names_each_offender_and_its_command_repeats_it(suite):
    jar, odd = suite.jar, title(suite, ODD)
    quiet = {f"quiet{number}": PASS for number in range(6)}
    suite.write(
        one={"calls_not": PASS, "calls": reach("a.test"), **quiet, "again": reach("a.test")},
        two={"calm": PASS, odd: reach("b.test"), "still": PASS},
        three={"idle": PASS},
    )
    result = jar.run("--blame", "--", *suite.command, record=True, **PATIENT).check(86)
    found = blamed(result)
    assert [re.search(r"(again|calls)$", name)[0] for name in found.pop("a.test")] \
        == ["again", "calls"], result.stderr
    [name] = found.pop("b.test")
    assert "<g>&%0A" in name or odd in name, result.stderr
    assert not found

    for number, line in enumerate(repeats(result)):
        again = paste(jar, line.replace("belljar", f"belljar --record {number}.json", 1)).check(86)
        record = json.loads((jar.workspace / f"{number}.json").read_text())
        assert sum(attempt["count"] for attempt in record["attempts"]) == 1, again.stderr
    assert number == 2


def test_an_attempt_at_import_is_no_tests(suite):
    if not suite.has_units:
        assert "with --blame" in suite.jar.run(
            "--", *suite.write(one={"calls": reach("a.test")}).command).check(86).stderr
        return
    suite.write(one={"first": PASS}, two={"second": PASS, "third": reach("b.test")},
                on_import={"two": reach("a.test")})
    result = suite.jar.run("--blame", "--", *suite.command, record=True, **PATIENT).check(86)
    found = blamed(result)
    [name] = found["a.test"]
    assert re.fullmatch(r"(import|build or start-up) of \S*two\S*", name), result.stderr
    assert found["b.test"][0].endswith("third")

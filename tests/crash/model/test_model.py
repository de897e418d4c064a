"""Spin finds no error in queue.pml, and finds one whenever a rule is taken out."""

import re
import subprocess
from pathlib import Path

MODEL = Path(__file__).with_name("queue.pml")
RULE_LIST = MODEL.read_text().partition("/* The rules.")[2].partition("byte without;")[0]
RULES = dict(re.findall(r"#define (\w+) +(\d+)", RULE_LIST))
VIOLATION = re.compile(r"pan:1: assertion violated +(?!- invalid array index)\S")


def run(folder, *command, **options):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def verify(folder, without):
    # -E, since every process ends asleep: the supervisor asserts what must hold by then.
    return run(folder, "./pan", "-E", "-n", "-w23", env={"WITHOUT": without})


# One test, because compiling the verifier takes longer than most of the searches.
def test_the_protocol_is_right_and_needs_every_rule(tmp_path):
    run(tmp_path, "spin", "-a", MODEL)
    run(tmp_path, "gcc", "-O1", "-w", "-DSAFETY", "-DNOFAIR", "-DMEMLIM=2048", "-o", "pan", "pan.c")

    report = verify(tmp_path, "0")
    assert "errors: 0" in report, report
    assert "Search not completed" not in report and "depth too small" not in report, report

    assert RULES
    needless = [rule for rule, number in RULES.items() if not VIOLATION.search(verify(tmp_path, number))]
    assert needless == []

"""Standard streams that are full or closed."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a POSIX shell and /dev/full")
RUN = "certify --bound germain --delta 0.05"


def shell(line, folder):
    script = (
        f'set -o pipefail; pacregistry() {{ "{sys.executable}" -m pacregistry "$@"; }}; pacregistry {line}'
    )
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, cwd=folder)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--version > /dev/full", "No space left"),
        ("--help > /dev/full", "No space left"),
        ("plugins >&-", "Standard output is closed"),
        (f"{RUN} - <&-", "tandard input"),
    ],
)
def test_a_stream_that_fails_gets_one_line(line, words, tmp_path):
    done = shell(line, tmp_path)
    assert done.returncode == 2
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_reader_that_stops_early_is_no_failed_check(tmp_path):
    (tmp_path / "runs.csv").write_text("risk,kl,n\n" + "0.1,5,1000\n" * 10_000)
    done = shell(f"{RUN} runs.csv --format csv | head -1", tmp_path)
    assert (done.returncode, done.stderr) == (141, "")
    assert done.stdout.startswith("risk,kl,n")

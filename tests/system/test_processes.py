"""Recognising and ending processes, and starting them with their arguments intact."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from harness import shims

from wakeline.system import batch, processes

ODD = ["-c", 'key="a value"', 'x={"a"=["C:\\\\é"]}', "a&b|c", "^<(>)!", "", "end \\", 'q\\"&']
SHOW = "import json, sys; print(json.dumps(sys.argv[1:]))"
HANG = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows has batch files")


def starting(code):
    """Code that starts `code` in a child with the same output."""
    return f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {code!r}], stdout=1)"


@contextmanager
def start(box, *argv):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with processes.detach(list(map(str, argv)), box.env, **pipes) as child:
        try:
            yield child
        finally:
            child.kill()


def test_a_process_is_known_until_it_ends_though_nobody_has_collected_it(box):
    with start(box, sys.executable, "-c", HANG, 'é "x"') as child:
        child.stdout.readline()
        born = processes.birth(child.pid)
        if sys.platform != "linux":  # hosts' own records are compared with it
            assert float(born) == pytest.approx(psutil.Process(child.pid).create_time(), abs=1)
        _, argv, env, parent = processes.describe(child.pid)
        assert (argv[-1], env["HOME"], parent) == ('é "x"', str(box.home), os.getpid())
        processes.end_tree(child.pid, "another's mark")
        assert processes.is_alive(child.pid, born)
        child.kill()
        box.wait(lambda: processes.birth(child.pid) is None)


def test_a_tree_is_ended_whole(box):
    with start(box, sys.executable, "-c", f"{starting(HANG)}.wait()") as root:
        leaf = int(root.stdout.readline())
        processes.end_tree(root.pid, processes.birth(root.pid))
        assert processes.birth(root.pid) is processes.birth(leaf) is None


def test_a_group_is_ended_with_its_orphans(box):
    code = f"input(); {starting(starting(HANG))}.wait(); {HANG}"
    with start(box, sys.executable, "-c", code) as leader:
        processes.Group(leader.pid, new=True)
        leader.stdin.write(b"go\n")
        leader.stdin.flush()
        pids = [int(leader.stdout.readline()) for _ in range(2)]
        processes.Group(leader.pid).kill()
        box.wait(lambda: not any(map(processes.birth, pids)), what="both to end")


def test_an_installed_command_gets_every_argument_as_it_is(box):
    words = [*ODD, "%PATH%", "two\nlines"]
    with start(box, box.program("show", SHOW), *words) as child:
        assert json.load(child.stdout) == words


@windows
def test_an_npm_shim_is_read_unless_somebody_has_changed_it(box):
    shim = box.bin / "tool.cmd"
    shim.write_text(text := shims.for_program(r"node_modules\@a\b\tool.exe"))
    assert batch.safe([str(shim), "%"], {}) == [str(box.bin / "node_modules/@a/b/tool.exe"), "%"]
    shim.write_text(text.replace(':find_dp0\n"', ':find_dp0\nSET LOGIN=1\n"'))
    assert batch.behind_npm_shim(str(shim), {}) is None


@windows
def test_another_batch_file_gets_its_arguments_quoted(box):
    wrapper = box.home / "my tools é" / "wrapper.cmd"
    wrapper.parent.mkdir()
    (box.tmp / "show.py").write_text(SHOW)
    wrapper.write_text(f'@"{sys.executable}" "{box.tmp / "show.py"}" %*\n')
    with start(box, wrapper, *ODD) as child:
        assert json.load(child.stdout) == ODD


@pytest.mark.parametrize(("word", "cause"), [("%PATH%", "the %"), ("a\nb", "the line break")])
def test_what_no_quoting_gets_past_cmd_is_refused(word, cause):
    with pytest.raises(OSError, match=f"wrapper.cmd is a batch file.*change {cause}"):
        batch.line_for_cmd(["wrapper.cmd", word])

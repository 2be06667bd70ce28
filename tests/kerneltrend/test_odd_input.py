"""Odd bytes, dates and clones, and files that are built to be slow or large."""

import json
import os
import pty
import resource
import shutil
import subprocess
from contextlib import suppress

import pytest

from support import COMMAND, HEADER, QUICK, Sandbox, by_kernel, levels

NOT_UTF8 = os.fsdecode(b"caf\xe9")


def test_bytes_that_are_not_utf8_are_spelt_out_and_cost_no_case(project):
    project.suite("""
        odd = os.fsdecode(b"caf\\xe9")

        @kt.kernel
        def fails(ctx):
            raise ValueError(odd)

        @kt.kernel(file=[odd])
        def named(ctx, file):
            return kt.Work(run=list, metrics={odd: 1})
    """)
    project.write(NOT_UTF8, "1")
    project.commit()
    project.write(NOT_UTF8, "2")
    rows = project.measure("--shard", "1/1", status=1)
    fails, named = by_kernel(rows).values()
    assert "caf\\udce9" in fails.reason and named.status == "ok" and named.dirty
    assert project.json("export")[-1]["params"]["file"] == "caf\\udce9"
    assert "caf\\udce9" in {row.metric for row in rows}


def test_a_project_whose_path_is_not_utf8_works_with_a_store_elsewhere(tmp_path):
    project = Sandbox(tmp_path / NOT_UTF8)
    project.suite("kt.kernel(name='k')(lambda ctx: kt.Work(run=list))")
    subprocess.run(["git", "add", "."], cwd=project.root, check=True)
    project.commits(2)
    assert "path is not UTF-8" in project("run", "bench.py", *QUICK, status=2).stderr
    elsewhere = ("--db", tmp_path / "results.duckdb")
    project("run", "bench.py", *QUICK, "--commits", "main", *elsewhere)
    assert [row["status"] for row in project.json("export", *elsewhere)] == ["ok", "ok"]
    project("build", *elsewhere)


def on_a_terminal(project, *arguments):
    ours, theirs = pty.openpty()
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "200", "NO_COLOR": ""}
    with subprocess.Popen(
        [*COMMAND, *arguments], cwd=project.root, stdout=theirs, stderr=theirs, env=variables
    ):
        os.close(theirs)
        printed = b""
        with os.fdopen(ours, "rb", 0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                printed += chunk
    return printed.decode()


def test_control_codes_are_shown_as_text_and_json_keeps_them(project):
    name = "a\x1bcb\x9b\u202ez"
    spelt = json.dumps(name)[1:-1]
    hashes = [*project.commits(6), project.commit(name), *project.commits(5)]
    project.import_history(hashes, {name: levels((1, 6), (2, 6))})
    assert project.json("changes")[0]["kernel"] == name
    project.suite(f"kt.kernel(name={name!r})(lambda ctx: kt.Work(run=list))")
    printed = [
        on_a_terminal(project, "changes"),
        on_a_terminal(project, "run", "bench.py", *QUICK),
        project("list", "bench.py").stdout,
        project("import", name, status=2).stderr,
    ]
    for text in printed:
        assert spelt in text and not any(code in text for code in ("\x1bc", "\x9b", "\u202e"))
    assert "\x1b[31m" in printed[0] and "\\u001b[" not in printed[0] + printed[1]


@pytest.mark.parametrize("seconds", [253_402_300_799, 1_700_000_000_000])
def test_a_commit_of_any_date_keeps_its_place(project, seconds):
    hashes = project.commits(5)
    stream = (
        f"commit refs/heads/main\ncommitter t <t@example.invalid> {seconds} +0000\n"
        "data 5\nlater\nfrom refs/heads/main^0\n"
    )
    subprocess.run(["git", "fast-import", "--quiet"], cwd=project.root, input=stream.encode())
    hashes += [project.git("rev-parse", "HEAD"), *project.commits(5)]
    project.import_history(hashes, {"k": levels((1, 5), (2, 6))})
    assert [change["commit"] for change in project.json("changes")] == [hashes[5]]
    project("build")
    assert "pushed 11" in project("sync", "./runs").stdout


def test_a_shallow_clone_says_how_many_commits_it_cannot_place(project):
    project.import_history(project.commits(4), {"k": [1, 1, 1, 1]})
    newest = project.commits(3)[-1]
    job = project.clone("job", "--depth=1")
    shutil.copytree(project.store.parent, job.store.parent)
    job.import_history([newest], {"k": [1]})
    assert "shallow, and the trends leave out 4 measured commits" in job("changes").stderr
    job.git("fetch", "--quiet", "--unshallow")
    assert job("changes").stderr == ""


def test_files_that_are_slow_or_large_cost_the_others_nothing(project):
    """In time that grows with the square, each of the first three would take hours."""
    project.commit()
    row = ",m,s,k,,1,s\n"
    project.write("in/blank.csv", f"{HEADER}\n" + "\n" * 900_000 + row)
    project.write("in/quotes.json", '{"a": nan, "b": "' + '\\"' * 900_000)
    project.write("in/spaces.txt", " \n" * 500_000 + "x")
    project.write("in/many.json", '{"benchmarks": [' + "{}," * 10_000_000 + "{}]}")
    project.write("late.txt", "log\n" * 1500 + f"{HEADER}\n{row}")
    message = project("import", "in", "late.txt", status=2).stderr
    assert "quotes.json, line 1" in message and "within the limit of 1,000 lines" in message
    assert "many.json is over the limit of 10,000,000 objects" in message
    assert [each.kernel for each in project.rows()] == ["k"]


def test_a_file_that_does_not_fit_into_memory_costs_no_other(project):
    project.commit()
    project.write("large.json", '{"benchmarks": [' + "[[[0]]]," * 3_000_000 + "0]}")
    project.write("small.csv", f"{HEADER}\n,m,s,k,,1,s\n")
    done = subprocess.run(
        [*COMMAND, "import", "large.json", "small.csv"],
        cwd=project.root, capture_output=True, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (700 << 20,) * 2),
    )  # fmt: skip
    assert "error: large.json does not fit into memory" in done.stderr, done.stderr
    assert len(project.rows()) == 1


def test_a_gpus_results_in_a_file_that_names_the_cpu_can_be_filed_under_the_gpu(project):
    project.commit()
    benchmark = {"fullname": "test_gemm.py::test_cuda", "stats": {"median": 1}}
    document = {"machine_info": {"cpu": {"brand_raw": "AMD EPYC"}}, "benchmarks": [benchmark]}
    project.write("results.json", json.dumps(document))
    assert "mentions cuda" in project("import", "results.json", "--db", "first.duckdb").stderr
    assert "mentions" not in project("import", "results.json", "--processor", "NVIDIA H200").stderr
    assert [(x.machine, x.processor) for x in project.rows()] == [("nvidia-h200", "NVIDIA H200")]


def test_a_reader_that_has_gone_gets_no_complaint(project):
    project.variables["PYTHONUNBUFFERED"] = ""
    with project.start("list", "blas") as process:
        process.stdout.close()
        complaint = process.stderr.read()
    assert complaint == ""

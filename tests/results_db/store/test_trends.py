"""How results become ordered points."""

from results_db.store.trends import load_trends
from support import HEADER, Sandbox

DATED = HEADER + ",date,environment"


def rows(values):
    return [f"{commit},m,s,k,,{value},s" for commit, value in values.items()]


def line(project, series=0):
    """The values of a series' trend on the trunk."""
    trends = load_trends(project.store)
    own = trends.series[series]
    return own.value[own.on_line & (own.position < trends.history.trunk_length)].tolist()


def test_order_follows_parents_and_never_dates_or_arrival(project):
    a, b, c = (project.commit(name, "2024-05-01T12:00:00") for name in "ABC")
    d = project.commit("D", "2020-01-01T12:00:00")
    for commit, value in {c: 3, a: 1, d: 4, b: 2}.items():
        project.import_rows(rows({commit: value}))
    assert line(project) == [1, 2, 3, 4]


def test_a_commit_lost_to_a_force_push_keeps_its_results_off_the_trunk(project):
    a, lost = project.commits(2)
    project.import_rows(rows({a: 1, lost: 9}))
    project.git("commit", "--amend", "--allow-empty", "-m", "Rewritten")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "--prune=now", "--quiet")
    project.import_rows(rows({"HEAD": 2}))
    project("build")
    assert line(project) == [1, 2] and len(project.rows()) == 3
    assert "off main" in (project.root / f"site/commits/{lost}.html").read_text()


def test_recording_works_in_a_clone_of_depth_one_and_histories_join_up(project, tmp_path):
    for value in (1, 2):
        project.commit()
        project.git(
            "clone", "--quiet", "--depth=1", project.root.as_uri(), str(tmp_path / f"{value}")
        )
        clone = Sandbox(tmp_path / f"{value}", repository=False)
        clone.write("r.csv", f"kernel,value,unit\nk,{value},s\n")
        clone("import", "r.csv", "--db", project.store)
    assert line(project) == [1, 2]


def test_an_annotated_tag_on_a_release_branch_stays_out_of_the_trunk(project):
    a = project.commit()
    project.git("checkout", "-qb", "release")
    tagged = project.commit("Release")
    project.git("tag", "-a", "v1.2", "-m", "Version 1.2")
    project.git("checkout", "-q", "main")
    project.import_rows(rows({a[:8]: 1, "v1.2": 9, project.commit(): 2}))
    assert line(project) == [1, 2]
    assert {row.commit for row in project.rows() if row.value == 9} == {tagged}
    assert [each.name for each in load_trends(project.store).history.lines] == ["main", "release"]


def test_a_point_is_the_median_of_its_runs(project):
    a = project.commit()
    project.import_rows([f"{a},m,s,k,,{value},s" for value in (1, 100, 2, 2, 3)])
    assert line(project) == [2] and len(project.rows()) == 5


def test_environments_are_never_blended(project):
    a, b, c, d = project.commits(4)
    runs = [
        (a, 10, 1, "old"),
        (c, 10, 2, "old"),
        (c, 20, 3, "new"),
        (b, 20, 4, "new"),
        (d, 20, 5, "new"),
    ]
    project.import_rows(
        [f"{h},m,s,k,,{v},s,2024-01-0{day},driver={e}" for h, v, day, e in runs], DATED
    )
    # The nightly run on C shows the upgrade; B, measured after it, plants no step.
    assert line(project) == [10, 10, 20, 20]
    assert load_trends(project.store).series[0].on_line.tolist() == [True, False, True, True, True]


def test_two_models_under_one_name_are_two_histories(project):
    a, b = project.commits(2)
    project.import_rows([f"{a},ci,s,k,,2,s,Fast", f"{b},ci,s,k,,3,s,Slow"], HEADER + ",processor")
    assert (line(project, 0), line(project, 1)) == ([2], [3])


def test_commits_in_no_repository_keep_the_files_order_until_there_is_one(project, tmp_path):
    a, b, c = project.commits(3)
    elsewhere = Sandbox(tmp_path / "elsewhere", repository=False)
    file = elsewhere.write("r.csv", "\n".join([HEADER, *rows({c[:9]: 3, a[:9]: 1, b[:9]: 2})]))
    elsewhere("import", file, "--db", project.store)
    assert line(project) == [3, 1, 2]
    project("build")
    assert line(project) == [1, 2, 3]
    assert "stored 0 results" in project("import", file).stdout
    assert {row.commit for row in project.rows()} == {a, b, c}


def test_the_store_alone_builds_the_same_site(project, tmp_path):
    project.write("kerneltrend.toml", 'title = "kerneltrend"')
    a, _, c = project.commits(3)
    project.import_rows(rows({a: 1, c: 2}))
    project("build")
    unrelated = Sandbox(tmp_path / "kerneltrend")
    unrelated.commit("Another project")
    unrelated("build", "--db", project.store)

    def files(site):
        return {p.relative_to(site): p.read_bytes() for p in site.rglob("*") if p.is_file()}

    assert files(unrelated.root / "site") == files(project.root / "site")
    assert len(list((project.root / "site/commits").iterdir())) == 3

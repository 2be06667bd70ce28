"""`compare`: working out what the two sides are."""

from kerneltrend.project import Project
from results_db.model.errors import UnavailableError, UserError
from results_db.model.records import RefKind
from results_db.store.queries import stored_history
from results_db.verdicts.comparisons.rows import Comparison, Side

WORK_TREE = "."


def sides(project: Project, base: str, head: str) -> Comparison:
    """The work tree has no commit. Against the trunk, a branch is judged from where it forked."""
    comparison = Comparison(_side(project, base), _side(project, head))
    repository = project.repository
    if repository is None or comparison.base.commit is None:
        return comparison
    trunks = [
        ref.name for ref in repository.refs(project.config.branch) if ref.kind is RefKind.TRUNK
    ]
    if base.removeprefix("origin/") in trunks:
        tip = comparison.head.commit or repository.commit("HEAD")
        fork = repository.merge_base(comparison.base.commit, tip)
        if fork is None and repository.is_shallow():
            raise UnavailableError(
                f"the history is cut short, so where {head} left {base} is unknown; "
                "`git fetch --unshallow` brings it"
            )
        if (
            fork
            and fork != comparison.base.commit
            and (fork != tip or comparison.head.commit is None)
        ):
            comparison.notes.append(
                f"The base is {fork[:10]}, where the branch left {base}; {base}^0 names its tip."
            )
            comparison.base = Side(base, fork)
    return comparison


def _side(project: Project, name: str) -> Side:
    if name == WORK_TREE:
        return Side("the work tree")
    spellings = [name, f"origin/{name}"]  # a CI checkout has no local branches
    if project.repository and (found := project.repository.resolve(spellings)):
        return Side(name, found.get(name) or found[spellings[1]])
    # Imported results may be of commits that no repository here has.
    stored = [
        commit for commit in stored_history(project.store).measured if commit.startswith(name)
    ]
    if len(stored) == 1:
        return Side(name, stored[0])
    if project.repository:
        return Side(name, project.repository.commit(name))
    raise UserError(
        f"{name!r} is neither a stored commit nor a machine, and there is no git repository here"
    )

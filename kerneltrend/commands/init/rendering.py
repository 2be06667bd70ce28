"""Filling in the templates of the config and the workflows."""

import json
import re
from typing import Any

import jinja2

from results_db.model.errors import UserError
from site_builder.template_files import TEMPLATES


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        block_start_string="<%",  # braces belong to the workflows' own expressions
        block_end_string="%>",
        variable_start_string="<{",
        variable_end_string="}>",
        loader=jinja2.FileSystemLoader(TEMPLATES / "init"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = _quoted
    environment.filters["toml"] = _toml
    environment.filters["literal"] = lambda name: re.sub(r"[+!]", r"\\\g<0>", name)
    return environment.get_template(template).render(**values)


def _quoted(text: str) -> str:
    """JSON's strings are YAML's and TOML's too."""
    if "${{" in text:
        raise UserError(f"GitHub would read {text!r} as an expression")
    return json.dumps(text, ensure_ascii=False)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_toml(key)} = {_toml(each)}' for key, each in value.items())} }}"
    return json.dumps(value, ensure_ascii=False)

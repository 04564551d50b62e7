"""Prints docs/settings.md from the settings' own descriptions."""

import json

from tickertone_core.settings import Settings, is_secret

INTRODUCTION = """\
# Settings

A setting comes from its command-line option, else from its variable (`TICKERTONE_` and the name in
capitals), else from the top of `tickertone.toml`. Watchlists from all three add up. In a variable,
separate a list with commas and write a table as JSON.

`--config FILE` or `TICKERTONE_CONFIG` names another settings file. Secrets are refused there: give
them as variables, or as files named like the variables in the folder `TICKERTONE_SECRETS_DIR`.
"""


def reference() -> str:
    lines = [INTRODUCTION]
    for section in Settings.__bases__:
        lines += [
            f"## {section.__doc__.rstrip('.')}\n",
            "| Name | Default | Meaning |",
            "|---|---|---|",
        ]
        for name, field in section.model_fields.items():
            default = json.dumps(field.get_default(call_default_factory=True), default=str)
            shown = "" if default in ("null", "[]", "{}", '""') else f"`{default}`"
            shown = "secret" if is_secret(name) else "built in" if len(shown) > 70 else shown
            lines.append(f"| `{name}` | {shown} | {field.description} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")

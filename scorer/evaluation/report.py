"""Results as tables for a terminal, or as one HTML page with the cost plot."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import Any

from scorer.evaluation.metrics import ERROR_KINDS

Result = dict[str, Any]

_MOST_IN_DETAIL = 4
_MEASURES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "micro_f1": "Micro F1",
    "kappa": "Kappa",
    "mcc": "MCC",
    "cost": "Cost",
    "cosine": "Weighted cosine",
    "mae": "MAE",
    "rmse": "RMSE",
    "rae": "RAE",
    "rrse": "RRSE",
}
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>tickertone evaluation</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1.5rem 0; font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: 600; white-space: nowrap }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #ccc; text-align: right }
th:first-child { text-align: left }
</style>
<h1>Evaluation</h1>
{% for heading, tables, plot in sections %}
<h2>{{ heading }}</h2>
{% for table in tables %}
<table><caption>{{ table.title }}</caption>
<tr>{% for cell in table.header %}<th scope="col">{{ cell }}</th>{% endfor %}</tr>
{% for row in table.rows %}
<tr><th scope="row">{{ row[0] }}</th>{% for cell in row[1:] %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</table>
{% if loop.first %}{{ plot | safe }}{% endif %}
{% endfor %}
{% endfor %}
</html>"""


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def print_tables(results: list[Result]) -> None:
    from rich import box, console, table

    out = console.Console(markup=False, emoji=False, highlight=False)
    out.width = out.width if out.is_terminal else 200
    for heading, own in _by_file(results):
        out.print(heading, end="\n\n", style="bold", soft_wrap=True)
        for found in _tables(own, with_classes=len(own) <= _MOST_IN_DETAIL):
            columns = (table.Column(name, justify="right") for name in found.header[1:])
            first = table.Column(found.header[0], overflow="fold")
            shown = table.Table(first, *columns, box=box.SIMPLE_HEAD, show_edge=False)
            for row in found.rows:
                shown.add_row(*row)
            out.print(found.title, shown, "")


def html_page(results: list[Result]) -> str:
    """Needs no network: Plotly's script is inside it."""
    from jinja2 import Template

    sections = [
        (heading, list(_tables(own, with_classes=True)), _cost_plot(own, with_script=number == 0))
        for number, (heading, own) in enumerate(_by_file(results))
    ]
    page: str = Template(_PAGE, autoescape=True, trim_blocks=True).render(sections=sections)
    return page


def _by_file(results: list[Result]) -> Iterator[tuple[str, list[Result]]]:
    for file, group in groupby(results, lambda result: result["file"]):
        own = list(group)
        yield f"{file}: {own[0]['rows']:,} rows; {own[0]['protocol']}", own


def _tables(results: list[Result], with_classes: bool) -> Iterator[Table]:
    title = "Measures" + (" (95% interval)" if "intervals" in results[0] else "")
    measures = [name for name in _MEASURES if any(r[name] is not None for r in results)]
    if len(results) <= _MOST_IN_DETAIL:
        rows = [[_MEASURES[name], *(_figure(r, name) for r in results)] for name in measures]
        yield Table(title, ["", *(r["scorer"] for r in results)], rows)
    else:
        measures = ["cosine", "mae"] if "cosine" in measures else ["micro_f1", "macro_f1", "cost"]
        rows = [[r["scorer"], *(_figure(r, name) for name in measures)] for r in results]
        yield Table(title, ["", *(_MEASURES[name] for name in measures)], rows)
    if "folds" in results[0]:
        yield _fold_table(results)
    if with_classes:
        yield _cost_table(results)
        yield from map(_class_table, results)


def _figure(result: Result, name: str) -> str:
    if result[name] is None:
        return "-"
    interval = result.get("intervals", {}).get(name)
    return f"{result[name]:.3f}" + (" ({:.3f} to {:.3f})".format(*interval) if interval else "")


def _fold_table(results: list[Result]) -> Table:
    names = [name for name in _MEASURES if all(name in r["folds"] for r in results)]
    rows = [
        [r["scorer"], *("{mean:.3f} ({sd:.3f})".format(**r["folds"][name]) for name in names)]
        for r in results
    ]
    return Table(
        "Mean over folds (standard deviation)", ["", *map(_MEASURES.__getitem__, names)], rows
    )


def _cost_table(results: list[Result]) -> Table:
    rows = [
        [r["scorer"], *("{share:.1%} ({cost:.3f})".format(**k) for k in r["error_kinds"].values())]
        for r in results
    ]
    return Table("Share of rows (and their cost)", ["", *ERROR_KINDS], rows)


def _class_table(result: Result) -> Table:
    rows = [
        [
            label,
            *(f"{count:,}" for count in result["confusion"][label].values()),
            *(f"{own[name]:.3f}" for name in ("precision", "recall", "f1")),
        ]
        for label, own in result["classes"].items()
    ]
    header = ["True label", *(f"as {label}" for label in result["classes"])]
    return Table(result["scorer"], [*header, "Precision", "Recall", "F1"], rows)


def _cost_plot(results: list[Result], with_script: bool) -> str:
    """The thesis's figure 3.3: how common each kind of error is, and what it costs."""
    from plotly.graph_objects import Bar
    from plotly.subplots import make_subplots

    names = [escape(result["scorer"]) for result in results]
    figure = make_subplots(cols=2, shared_yaxes=True, subplot_titles=["Share of rows", "Cost"])
    for kind, colour in zip(ERROR_KINDS, ("#4477aa", "#eeaa33", "#cc3311"), strict=True):
        for column, part in enumerate(("share", "cost"), 1):
            values = [result["error_kinds"][kind][part] for result in results]
            bar = Bar(x=values, y=names, name=kind, orientation="h", marker_color=colour)
            figure.add_trace(bar.update(legendgroup=kind, showlegend=column == 1), 1, column)
    figure.update_layout(barmode="stack", template="plotly_white", height=220 + 26 * len(names))
    figure.update_yaxes(autorange="reversed", type="category")
    plot: str = figure.to_html(
        full_html=False, include_plotlyjs=with_script, config={"displayModeBar": False}
    )
    return plot

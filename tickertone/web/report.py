"""One HTML file for a range of days, with nothing to load."""

import base64
import hashlib
from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from aggregator.alerts.episodes import update_surges
from tickertone.web.assets import PLOTLY, STATIC, templates
from tickertone.web.selection import Payload, Selection
from tickertone.web.views.alerts import alerts
from tickertone.web.views.day import examples, extremes, shown_posts
from tickertone.web.views.overview import overview
from tickertone.web.views.series import correlation, series, topics
from tickertone_core.settings import Settings


def render_report(chosen: Selection, settings: Settings) -> str:
    for entity in chosen.entities:
        update_surges(chosen.store, entity, chosen.scorer, settings.alert_min_posts)
    sections = [_section(replace(chosen, entities=[e]), settings) for e in chosen.entities]
    data = {"overview": overview(chosen), "alerts": alerts(chosen)["alerts"], "sections": sections}
    own_script = "".join((STATIC / name).read_text("utf-8") for name in ("charts.js", "report.js"))
    scripts = [PLOTLY.read_text("utf-8"), own_script]
    return templates.get_template("report.html").render(
        **data,
        data=msgspec.to_builtins(data),
        demo=chosen.store.is_demo,
        written=datetime.now(UTC),
        style=(STATIC / "base.css").read_text("utf-8"),
        scripts=scripts,
        hashes=[base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
    )


def _section(chosen: Selection, settings: Settings) -> Payload:
    posts = examples(chosen)
    over_time = series(chosen, "hour" if len(chosen.days) <= 3 else "day", "net")
    return {
        "series": over_time,
        "topics": topics(chosen),
        "correlation": correlation(chosen, "net") if over_time["has_prices"] else None,
        "posts": {
            side: shown_posts(chosen, extremes(posts, side), settings.report_text).to_dicts()
            for side in ("negative", "positive")
        },
    }

"""Alerts on the live sources themselves: one gone silent, or one at its spend cap."""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from aggregator.alerts.alert import Alert
from tickertone_core.state import State

SourceState = Literal["reading", "silent", "at its cap", "stopped"]


def source_state(source: dict[str, Any], now: float) -> SourceState:
    if source.get("stopped"):
        return "stopped"
    cap, heard_at = source.get("cap"), source["alive_at"]
    if cap and not cap.get("others_read"):
        # Nothing is being read, so only its reports show that the process is still there.
        heard_at = source.get("published_at", now)
    if now - heard_at > source["silent_after"]:
        return "silent"
    return "at its cap" if cap else "reading"


def source_alerts(state: State) -> list[Alert]:
    return msgspec.convert(list(state.documents("source_alerts").all().values()), list[Alert])


def check_sources(state: State, now: float) -> bool:
    """Open an alert for each new trouble, and close those that are over. True if any was."""
    sources = state.documents("sources").all()
    troubles = [_trouble(name, source, now) for name, source in sources.items()]
    current = {alert.id: alert for alert in troubles if alert}
    known = {alert.id: alert for alert in source_alerts(state)}
    changes = [
        replace(alert, end=now)
        for alert in known.values()
        if alert.end is None and alert.id not in current
    ]
    for alert in current.values():
        updated = replace(known.get(alert.id, alert), end=None, detail=alert.detail)
        if updated != known.get(alert.id):
            changes.append(updated)
    if changes:
        state.documents("source_alerts").put({a.id: msgspec.to_builtins(a) for a in changes})
    return bool(changes)


def _trouble(name: str, source: dict[str, Any], now: float) -> Alert | None:
    """Its id is the same for as long as the trouble lasts, in every process."""
    state = source_state(source, now)
    if state == "at its cap":
        cap = source["cap"]
        # One alert when the first entity runs out, and one when the last does.
        reach = "some" if cap.get("others_read") else "all"
        return Alert(
            id=f"cap:{name}:{cap['key']}:{cap['limit']}:{reach}",
            kind="cap",
            subject=name,
            start=now,
            flagged_at=now,
            end=None,
            detail=source.get("problem")
            or f"It has spent the ${cap['limit']:,.2f} allowed for the {cap['period']} "
            f"({cap['key']}). Posts go unread until the next {cap['period']}, or a higher cap.",
        )
    if state == "silent":
        cause = source.get("problem") or "Check that it is running and can reach the network."
        return Alert(
            id=f"silent:{name}:{source['alive_at']:.0f}",
            kind="silent",
            subject=name,
            start=source["alive_at"],
            flagged_at=source["alive_at"] + source["silent_after"],
            end=None,
            detail=f"Its counts have a gap for this time. {cause}",
        )
    return None

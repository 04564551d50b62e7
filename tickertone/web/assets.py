"""The files that pages are made of."""

from importlib.metadata import distribution
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

STATIC = Path(__file__).with_name("static")
PLOTLY = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))

templates = Environment(
    loader=PackageLoader("tickertone.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)

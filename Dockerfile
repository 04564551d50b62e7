FROM python:3.11.13-slim-bookworm AS build
RUN python -m venv /opt/tickertone
COPY requirements.lock /source/
RUN /opt/tickertone/bin/pip install --no-cache-dir --no-deps -r /source/requirements.lock \
    && cd /opt/tickertone/lib/python3.11/site-packages \
    && find pandas scipy sklearn -type d -name tests -prune -exec rm -r {} +
COPY pyproject.toml README.md LICENSE /source/
COPY tickertone_core /source/tickertone_core
COPY ingest /source/ingest
COPY scorer /source/scorer
COPY aggregator /source/aggregator
COPY tickertone /source/tickertone
RUN /opt/tickertone/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.11.13-slim-bookworm
RUN useradd --create-home --uid 10001 tickertone
COPY --from=build /opt/tickertone /opt/tickertone
ENV PATH=/opt/tickertone/bin:$PATH PYTHONUNBUFFERED=1
USER tickertone
WORKDIR /home/tickertone
# The brackets make the settings file optional.
COPY --chown=tickertone LICENSE tickertone.tom[l] ./
ENTRYPOINT ["tickertone"]

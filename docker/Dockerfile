# One image for every service. Build it from the checkout's root, as compose.yaml does.
FROM python:3.11.14-slim-bookworm AS base
ENV PATH=/opt/lakedock/venv/bin:/opt/lakedock/bin:$PATH
ENV LAKEDOCK_CACHE=/opt/lakedock/cache
ENV LAKEDOCK_HOME=/var/lib/lakedock
ENV LAKEDOCK_POSTGRES_BIN=/opt/lakedock/postgres

FROM base AS build
WORKDIR /source
COPY pyproject.toml ./
COPY requirements requirements
RUN pip install --require-hashes -r requirements/uv.txt
RUN uv venv /opt/lakedock/venv
# The lock gives versions and hashes. As a constraint it brings in none of the development tools.
RUN uv pip install --python /opt/lakedock/venv --compile-bytecode --require-hashes \
    -r pyproject.toml -c requirements/dev.txt
COPY . .
RUN uv pip install --python /opt/lakedock/venv --compile-bytecode --no-deps \
    --build-constraints requirements/dev.txt .
RUN python -m lakedock_cli.stack.install
RUN python docker/install_servers.py /opt/lakedock
RUN rm -rf /opt/lakedock/cache/packages && cp -r docker /opt/lakedock && chmod -R a+rX /opt/lakedock

FROM base
COPY --from=build /opt/lakedock /opt/lakedock
# A new volume takes the owner of the directory on which it is mounted.
RUN useradd --uid 10001 --create-home --home-dir /var/lib/lakedock lakedock
USER 10001
WORKDIR /var/lib/lakedock
CMD ["lakedock", "--help"]

# `gate` replaces the checks of your CI. Leave out `setup` and `gate` to have Baton run those instead.
setup: uv sync --locked
gate:
  - uv run ruff check
  - uv run pytest
format: uv run ruff format

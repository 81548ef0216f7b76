# `gate` replaces the checks of your CI. Leave out `setup` and `gate` to have Baton run those instead.
setup: cargo fetch --locked
gate:
  - cargo clippy --workspace --all-targets --locked -- -D warnings
  - cargo test --workspace --locked
format: cargo fmt --all
# Each job compiles from nothing, and no gate uses a file that an agent built.
limits: { gate_minutes: 45 }
stages:
  implement: { timeout_minutes: 45 }

# `gate` replaces the checks of your CI. Leave out `setup` and `gate` to have Baton run those instead.
setup: [npm ci, npm run build]
gate:
  # The database lasts for the whole job and the implementer can write to it, so each gate starts by emptying it.
  - psql "$DATABASE_URL" -c 'drop schema public cascade; create schema public'
  - npm run migrate
  - npm test
format: npx prettier --write .
sandbox:
  ports: [5432]
  env: [DATABASE_URL]
# For private packages, with `@example:registry=https://npm.example.com` in .npmrc and NPM_TOKEN in Baton's step:
# network:
#   registries: [{ url: "https://npm.example.com", token_env: NPM_TOKEN }]

// For `node --import`. GitHub's workflow libraries import JSON without an import attribute, which only a bundler accepts.
import { registerHooks } from 'node:module';

registerHooks({
  resolve(specifier, context, next) {
    const resolved = next(specifier, context);
    const isTheirs = /\/@actions\/.*\.json$/.test(resolved.url);
    return isTheirs ? { ...resolved, importAttributes: { type: 'json' } } : resolved;
  },
});

/** Runs `load` once for each key, which by default is its first argument. A failure is not remembered. */
export function memo<Args extends unknown[], T>(
  load: (...args: Args) => Promise<T>,
  keyOf: (...args: Args) => unknown = (...args) => args[0],
): (...args: Args) => Promise<T> {
  const known = new Map<string, Promise<T>>();
  return (...args) => {
    const name = JSON.stringify(keyOf(...args));
    const result = known.get(name) ?? load(...args);
    known.set(name, result);
    result.catch(() => known.delete(name));
    return result;
  };
}

/** Runs `load` at the first call only. Unlike `memo`, it remembers a failure. */
export function once<T>(load: () => Promise<T>): () => Promise<T> {
  let loaded: Promise<T> | undefined;
  return () => {
    loaded ??= load();
    return loaded;
  };
}

/** Compares whole seconds, because GitHub's timestamps have no fractions. */
export function isBefore(first: string, second: string): boolean {
  return Math.floor(Date.parse(first) / 1000) < Math.floor(Date.parse(second) / 1000);
}

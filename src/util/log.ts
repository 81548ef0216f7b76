/** The progress log. Lines may hold untrusted text, which each implementation has to sanitise. */
export interface Log {
  info(line: string): void;
  warn(line: string): void;
  group<T>(title: string, body: () => Promise<T>): Promise<T>;
}

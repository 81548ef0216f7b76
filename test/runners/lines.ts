/** Each result as `status file:line name`, in a fixed order. */
export const lines = (tests) =>
  tests.map(({ status, file = '', line, name }) => `${status} ${file}${line ? `:${line}` : ''} ${name}`).sort();

// A failed test and a missed threshold of coverage have the same exit code, so only the output tells them apart.

const COMPLAINTS = [
  // Jest, Vitest, c8, nyc and node:test
  /coverage threshold for .{1,60} not met/,
  /([Cc]overage.{0,60} does not meet|Uncovered .{1,60} exceeds?) .{0,200}threshold/,
  // pytest-cov and coverage.py
  /Required test coverage of \S+ not reached|is less than fail-under=/,
];

/** A complaint is shorter than this, so one that is split between two pieces of output is found. */
export const COMPLAINT_LENGTH = 400;

export function saysCoverageIsMissed(output: string): boolean {
  return COMPLAINTS.some((pattern) => pattern.test(output));
}

// The report that Baton's own hooks write: a line of JSON as a run begins, one for each test, and one as it ends.
import { z } from 'zod';
import { parseJson } from '../../util/json.ts';
import { type Report, TEST_STATUSES } from '../runner.ts';

function optional<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.optional().catch(undefined);
}

const Event = z.union([
  z.object({
    name: z.string(),
    status: z.enum(TEST_STATUSES),
    file: optional(z.string()),
    line: optional(z.int().positive()),
    message: optional(z.string()),
    isHook: optional(z.boolean()),
  }),
  z.object({ begin: z.string() }),
  z.object({ end: z.literal(true) }),
]);

export function readEvents(text: string): Report {
  const report: Report = { tests: [], unfinished: [] };
  for (const line of text.split('\n')) {
    const event = line ? Event.safeParse(parseJson(line)).data : undefined;
    if (!event) continue;
    if ('begin' in event) report.unfinished.push(event.begin);
    else if ('end' in event) report.unfinished.pop();
    else report.tests.push(event);
  }
  return report;
}

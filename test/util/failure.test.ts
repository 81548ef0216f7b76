import { expect, test } from 'vitest';
import { BatonError } from '../../src/util/failure.ts';

test("an error's remedy stays outside the code block that ends its reason", () => {
  const { message } = new BatonError('push_refused', 'Refused.\n\n```text\ndeclined\n```', 'Allow it.');
  expect(message).toMatch(/\n```\n\nAllow it\.$/);
});

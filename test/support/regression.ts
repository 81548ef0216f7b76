// A tiny Node.js project in which `double` broke, and the files that a triage agent writes about it.
import { say } from './sample.ts';

export const WORKING = 'exports.double = (n) => n * 2;\n';
export const BROKEN = 'exports.double = (n) => n + 2;\n';
export const GATE = 'node --test';
export const REPORT = { title: 'Doubling gives wrong numbers', body: '`double(3)` gives 5.' };
export const TEST_FILE = 'double.test.js';

export function testOf(name: string, assertion: string, from = './double.js'): string {
  return `const assert = require('node:assert');\nconst { double } = require('${from}');\nrequire('node:test')('${name}', () => ${assertion});\n`;
}

export const FILES = { 'double.js': WORKING, 'two.test.js': testOf('doubles 2', 'assert.equal(double(2), 4)') };
export const REPRODUCTION = testOf('doubles 3', 'assert.equal(double(3), 6)');

/** A shell command that writes the file. */
export function writing(path: string, text: string): string {
  return `${say(text.trimEnd())} > ${path}`;
}

export const CLAIM_BUG = say('It adds where it should multiply.\n\nTRIAGE: BUG');

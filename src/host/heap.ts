import { setFlagsFromString } from 'node:v8';

/**
 * By default V8 lets the space for new objects grow to 130 MB, and the rest of the heap to four times what is in use.
 * After a large tree or many test results, most of the process is then garbage. An action cannot give Node flags on the
 * command line.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=30');
}

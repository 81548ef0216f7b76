import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, constants, openSync, rmSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { exec } from '../host/exec.ts';
import type { SandboxCommand } from './sandbox.ts';

export interface Stdio extends Disposable {
  descriptors: [stdin: number, stdout: number, stderr: number];
  /** Call once the child has the descriptors. Settles when it has closed them and all output is delivered. */
  handOver(): Promise<unknown>;
}

/** Uses a file and named pipes. Node's default is sockets, on which `> /dev/stderr` or `cat /dev/stdin` fails. */
export async function openStdio(command: SandboxCommand, scratch: string): Promise<Stdio> {
  const base = join(scratch, randomUUID());
  const [input, output, errors] = [`${base}.in`, `${base}.out`, `${base}.err`];
  await exec('mkfifo', [output, errors], { env: { PATH: '/usr/bin:/bin' } });
  writeFileSync(input, command.stdin ?? '');
  const pipes = [stream(output, command.onStdout), stream(errors, command.onStderr)];
  const descriptors: Stdio['descriptors'] = [openSync(input, 'r'), openSync(output, 'w'), openSync(errors, 'w')];
  for (const path of [input, output, errors]) rmSync(path);
  const unclosed = [...descriptors];
  const close = (): void => {
    for (const descriptor of unclosed.splice(0)) closeSync(descriptor);
  };
  return {
    descriptors,
    handOver: () => {
      close();
      return Promise.allSettled(pipes.map((pipe) => once(pipe, 'close')));
    },
    [Symbol.dispose]: () => {
      close();
      for (const pipe of pipes) pipe.destroy();
    },
  };
}

function stream(fifo: string, onText: (text: string) => void = () => {}): Socket {
  const fd = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
  return new Socket({ fd, writable: false }).setEncoding('utf8').on('data', onText);
}

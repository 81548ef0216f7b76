import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { seccompFilter } from '../../src/sandbox/seccomp.ts';
import { need } from '../e2e/projects-services.ts';
import { directory, open } from './harness.ts';

const { EAFNOSUPPORT, ENOSYS, EPERM } = constants.errno;

/** Each call has arguments that do nothing. The numbers come from this machine's own headers. */
const CALLS = [
  ['SYS_keyctl, -1', ENOSYS],
  ['SYS_io_uring_setup, 0, 0', ENOSYS],
  ['SYS_userfaultfd, -1', ENOSYS],
  ['SYS_clone3, 0, 0', ENOSYS],
  ['SYS_bpf, -1, 0, 0', EPERM],
  ['SYS_perf_event_open, 0, 0, 0, 0, -1', EPERM],
  ['SYS_setns, -1, 0', EPERM],
  ['SYS_unshare, CLONE_NEWUSER | 1', EPERM],
  ['SYS_clone, CLONE_NEWUSER | CLONE_FS', EPERM],
  ['SYS_ioctl, -1, TIOCSTI', EPERM],
  ['SYS_ioctl, -1, TIOCSTI | 1L << 32', EPERM],
  ['SYS_socket, AF_VSOCK, -1, 0', EAFNOSUPPORT],
  ['SYS_socket, AF_ALG, -1, 0', EAFNOSUPPORT],
  ['SYS_socket, AF_NETLINK, SOCK_RAW, 0', 0],
  ['SYS_unshare, CLONE_FS', 0],
];

test('the kernel refuses the filtered calls', async (context) => {
  await need(context, 'gcc');
  const headers = ['errno', 'sched', 'stdio', 'unistd', 'sys/ioctl', 'sys/socket', 'sys/syscall'];
  const program = `#define _GNU_SOURCE\n${headers.map((name) => `#include <${name}.h>\n`).join('')}
    int main() { ${CALLS.map(([call]) => `printf("${call}: %d\\n", syscall(${call}) < 0 ? errno : 0);`).join('\n')} }`;
  const { sh } = await open({}, { workspace: directory({ 'calls.c': program }) });
  const { stdout, stderr } = await sh('gcc calls.c && ./a.out');
  expect(stdout, stderr).toBe(CALLS.map(([call, errno]) => `${call}: ${errno}\n`).join(''));
});

test('a debugger and a sanitizer work', async (context) => {
  await need(context, 'gdb');
  const { sh } = await open({}, { workspace: directory({ 'main.c': 'int main() { return 0; }' }) });
  const debug = 'gcc -g main.c && gdb -batch -ex "break main" -ex run ./a.out';
  const { code, stdout, stderr } = await sh(`gcc -fsanitize=address main.c && ./a.out && ${debug}`);
  expect([code, stdout], stderr).toEqual([0, expect.stringContaining('Breakpoint 1, main')]);
});

/** Runs the filter as the kernel would, for the processors that this machine does not have. */
function errnoOf(architecture, call, argument = 0) {
  const filter = seccompFilter();
  const data = { 0: call, 4: architecture, 16: argument, 24: argument };
  let value = 0;
  for (let at = 0; ; at += 8) {
    const [code, operand] = [filter.readUInt16LE(at), filter.readUInt32LE(at + 4)];
    if (code === 0x06) return operand & 0xffff;
    if (code === 0x20) value = data[operand];
    else at += 8 * filter[at + ((code === 0x15 ? value === operand : value & operand) ? 2 : 3)];
  }
}

test.each([
  ['arm64: keyctl', 0xc00000b7, 219, 0, ENOSYS],
  ['arm64: openat, which has the number of clone on x64', 0xc00000b7, 56, 0x10000000, 0],
  ['arm64: clone of a user namespace', 0xc00000b7, 220, 0x10000000, EPERM],
  ['arm64: a socket for IPv4', 0xc00000b7, 198, 2, 0],
  ['x86: write', 0x40000003, 4, 0, 0],
  ['x86: a socket through socketcall', 0x40000003, 102, 1, EAFNOSUPPORT],
  ['x32: keyctl', 0xc000003e, 0x40000000 + 250, 0, ENOSYS],
  ['32-bit arm: any call', 0x40000028, 4, 0, ENOSYS],
])('%s', (_, architecture, call, argument, errno) => {
  expect(errnoOf(architecture, call, argument)).toBe(errno);
});

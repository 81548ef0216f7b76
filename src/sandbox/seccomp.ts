// A seccomp filter that closes the parts of the kernel that builds do not need, and that most escapes have used.
// It leaves `ptrace` and `personality` open, since debuggers and sanitizers need them.
import { constants } from 'node:os';

const { EAFNOSUPPORT, ENOSYS, EPERM } = constants.errno;

/** A system call's number on x64, on arm64, and for 32-bit programs on x64. */
type Numbers = readonly [x64: number | null, arm64: number | null, x86: number | null];

/** The kernel's `AUDIT_ARCH_*` values, in the order of {@link Numbers}. */
const ARCHITECTURES = [0xc000003e, 0xc00000b7, 0x40000003] as const;

/** These calls fail as on a kernel that lacks them, so programs use their fallbacks. */
const ABSENT = {
  add_key: [248, 217, 286],
  request_key: [249, 218, 287],
  keyctl: [250, 219, 288],
  io_uring_setup: [425, 425, 425],
  io_uring_enter: [426, 426, 426],
  io_uring_register: [427, 427, 427],
  userfaultfd: [323, 282, 374],
  // A filter cannot read the flags of `clone3`, so programs have to use `clone`.
  clone3: [435, 435, 435],
} satisfies Record<string, Numbers>;

const FORBIDDEN = {
  bpf: [321, 280, 357],
  perf_event_open: [298, 241, 336],
  syslog: [103, 116, 103],
  kexec_load: [246, 104, 283],
  kexec_file_load: [320, 294, null],
  init_module: [175, 105, 128],
  finit_module: [313, 273, 350],
  delete_module: [176, 106, 129],
  mount: [165, 40, 21],
  umount2: [166, 39, 52],
  pivot_root: [155, 41, 217],
  open_tree: [428, 428, 428],
  move_mount: [429, 429, 429],
  fsopen: [430, 430, 430],
  fsconfig: [431, 431, 431],
  fsmount: [432, 432, 432],
  fspick: [433, 433, 433],
  mount_setattr: [442, 442, 442],
  open_by_handle_at: [304, 265, 342],
  quotactl: [179, 60, 131],
  setns: [308, 268, 346],
} satisfies Record<string, Numbers>;

const BY_ARGUMENT = {
  clone: [56, 220, 120],
  unshare: [272, 97, 310],
  ioctl: [16, 29, 54],
  socket: [41, 198, 359],
  socketpair: [53, 199, 360],
  socketcall: [null, null, 102],
} satisfies Record<string, Numbers>;

const CLONE_NEWUSER = 0x10000000;
const TYPING_INTO_A_TERMINAL = { TIOCSTI: 0x5412, TIOCLINUX: 0x541c };
/**
 * The allowed socket families. `AF_VSOCK`, for one, would reach a virtual machine's host from any network namespace.
 */
const SOCKET_FAMILIES = { AF_UNIX: 1, AF_INET: 2, AF_INET6: 10, AF_NETLINK: 16 };
/** `socketcall` passes the family in memory, which a filter cannot read. */
const CREATING_A_SOCKET = { SYS_SOCKET: 1, SYS_SOCKETPAIR: 8 };
/** On x64, this bit selects x32, which has the same calls under other numbers. */
const X32_BIT = 0x40000000;

/** One instruction of classic BPF, as in `struct sock_filter`. */
type Instruction = readonly [code: number, skipIfTrue: number, skipIfFalse: number, operand: number];

const [LOAD, IF_EQUAL, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x45, 0x06];
/** Offsets in `struct seccomp_data`. Of an argument, only the low half is read, as the kernel does for these calls. */
const [CALL, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24];
const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000];

function refuse(errno: number): Instruction {
  return [RETURN, 0, 0, 0x00050000 | errno];
}

function load(offset: number): Instruction {
  return [LOAD, 0, 0, offset];
}

function when(test: number, operand: number, body: readonly Instruction[]): Instruction[] {
  return [[test, 0, body.length, operand], ...body];
}

function ifOneOf(values: Record<string, number>, then: Instruction, otherwise: Instruction): Instruction[] {
  return [...Object.values(values).flatMap((value) => when(IF_EQUAL, value, [then])), otherwise];
}

function rulesFor(column: number): Instruction[] {
  const on = (calls: readonly Numbers[], body: readonly Instruction[]): Instruction[] =>
    calls.flatMap((numbers) => numbers[column] ?? []).flatMap((call) => when(IF_EQUAL, call, body));
  const { clone, unshare, ioctl, socket, socketpair, socketcall } = BY_ARGUMENT;
  return [
    load(CALL),
    ...when(IF_ANY_BIT, X32_BIT, [refuse(ENOSYS)]),
    ...on([ioctl], [load(SECOND_ARGUMENT), ...ifOneOf(TYPING_INTO_A_TERMINAL, refuse(EPERM), ALLOW)]),
    ...on([clone, unshare], [load(FIRST_ARGUMENT), ...when(IF_ANY_BIT, CLONE_NEWUSER, [refuse(EPERM)]), ALLOW]),
    ...on([socket, socketpair], [load(FIRST_ARGUMENT), ...ifOneOf(SOCKET_FAMILIES, ALLOW, refuse(EAFNOSUPPORT))]),
    ...on([socketcall], [load(FIRST_ARGUMENT), ...ifOneOf(CREATING_A_SOCKET, refuse(EAFNOSUPPORT), ALLOW)]),
    ...on(Object.values(ABSENT), [refuse(ENOSYS)]),
    ...on(Object.values(FORBIDDEN), [refuse(EPERM)]),
    ALLOW,
  ];
}

/** The filter as bwrap's `--seccomp` reads it, or null on a processor whose system calls are not listed here. */
export function seccompFilter(): Buffer | null {
  if (process.arch !== 'x64' && process.arch !== 'arm64') return null;
  const program = [
    load(ARCHITECTURE),
    ...ARCHITECTURES.flatMap((architecture, column) => when(IF_EQUAL, architecture, rulesFor(column))),
    refuse(ENOSYS),
  ];
  return Buffer.concat(program.map(encode));
}

function encode([code, skipIfTrue, skipIfFalse, operand]: Instruction): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeUInt16LE(code, 0);
  bytes.writeUInt8(skipIfTrue, 2);
  bytes.writeUInt8(skipIfFalse, 3);
  bytes.writeUInt32LE(operand, 4);
  return bytes;
}

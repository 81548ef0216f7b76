import { bun } from './bun.ts';
import { bundler } from './bundler.ts';
import { cargo } from './cargo.ts';
import { cmake } from './cmake.ts';
import { django } from './django.ts';
import { dotnet } from './dotnet.ts';
import type { Ecosystem } from './ecosystem.ts';
import { go } from './go.ts';
import { gradle } from './gradle.ts';
import { java } from './java.ts';
import { make } from './make.ts';
import { maven } from './maven.ts';
import { npm } from './npm.ts';
import { pip } from './pip.ts';
import { pnpm } from './pnpm.ts';
import { poetry } from './poetry.ts';
import { uv } from './uv.ts';
import { yarn, yarnLockfile } from './yarn.ts';

/** Commands run in this order. Within a language, the first ecosystem that detects its project wins. */
export const ECOSYSTEMS: readonly Ecosystem[] = [
  ...[pnpm, yarn, yarnLockfile, bun, npm],
  ...[django, uv, poetry, pip],
  go,
  cargo,
  ...[maven, gradle, java],
  bundler,
  dotnet,
  cmake,
  make,
];

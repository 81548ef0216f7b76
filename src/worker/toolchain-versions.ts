import { isVersion, OTHER_IMPLEMENTATION, versionIn, wantedVersion } from '../ecosystems/pins.ts';
import { toolchainOf } from '../ecosystems/toolchains.ts';
import type { ToolchainVersion } from '../formats/results.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';

/**
 * The version of each pinned toolchain that commands get in this session. It is queried in the sandbox, since Go and uv
 * can switch versions by themselves. A missing toolchain is left out.
 */
export async function toolchainVersions(session: SandboxSession, signal: AbortSignal): Promise<ToolchainVersion[]> {
  const versions: ToolchainVersion[] = [];
  for (const { program, version: pinned, source } of session.pins ?? []) {
    const toolchain = toolchainOf(program);
    if (!toolchain) continue;
    let output = '';
    const onStdout = (text: string): void => {
      output = (output + text).slice(0, 200);
    };
    const argv = ['/bin/sh', '-c', toolchain.versionCommand];
    const { code } = await session.run({ argv, timeoutMs: 60_000, signal, onStdout });
    const ran = code === 0 && versionIn(output, toolchain);
    if (!ran) continue;
    const wanted = wantedVersion(pinned, toolchain);
    // A channel such as `nightly` shows after the number, and its date is not the one in the pin.
    const matches =
      !wanted || isVersion(ran, wanted) || (/^\D/.test(wanted) && output.includes(wanted.replace(/-.*/, '')));
    const differs = !matches || OTHER_IMPLEMENTATION.test(pinned);
    versions.push({ title: toolchain.title, ran, pinned, source, differs });
  }
  return versions;
}

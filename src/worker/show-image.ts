// Shows an agent an image that one of its commands made, such as a screenshot.
import type { ToolImage } from '../desk/tools.ts';
import { IMAGE_LIMITS, ImageRefusal, requireImagesFit, typeOfImage } from '../formats/images.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';
import { shortLine } from '../util/shorten.ts';

/** One byte over the limit is enough to refuse a file. */
const READ = `[ -f "$0" ] && head -c ${IMAGE_LIMITS.bytes + 1} -- "$0" | base64`;

/** The images of one run. A CLI sends all of them with each later request, so they share the vendors' limits. */
export class ShownImages {
  readonly #shown: Buffer[] = [];

  /** The file is read inside the sandbox, where a link that the project's code left there leads to nothing private. */
  async read(session: SandboxSession, path: string, signal: AbortSignal): Promise<ToolImage> {
    const output: string[] = [];
    const { code } = await session.run({
      argv: ['sh', '-c', READ, path],
      timeoutMs: 60_000,
      signal,
      onStdout: (text) => output.push(text),
    });
    const bytes = Buffer.from(output.join(''), 'base64');
    try {
      if (code !== 0)
        throw new ImageRefusal(
          'there is no such file. Have a command write it in the repository, since /tmp does not last',
        );
      const mimeType = `image/${typeOfImage(bytes)}`;
      requireImagesFit([...this.#shown, bytes]);
      this.#shown.push(bytes);
      return { mimeType, data: bytes.toString('base64') };
    } catch (error) {
      throw error instanceof ImageRefusal
        ? new Error(`${shortLine(path, 200)} cannot be shown: ${error.message}.`)
        : error;
    }
  }
}

import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { PersonDesk, type PersonSettings } from './person-desk.ts';
import { INSTRUCTIONS, listTools, runTool, SERVER_INFO } from './tools.ts';

/** Serves a person's agent until it closes stdin, or the process is told to stop. */
export async function serveOnStdio(settings: PersonSettings): Promise<void> {
  const desk = new PersonDesk(settings);
  // The SDK's McpServer would reject bad arguments itself, and the audit trail would not see them.
  const server = new Server(SERVER_INFO, { capabilities: { tools: {} }, instructions: INSTRUCTIONS });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: listTools() }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
    runTool(() => desk.call(params.name, params.arguments, signal)),
  );
  const over = new Promise<unknown>((resolve) => {
    server.onclose = () => resolve(null);
    process.stdin.once('end', resolve);
    process.stdout.on('error', resolve);
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, resolve);
  });
  await server.connect(new StdioServerTransport());
  await over;
  await desk.idle();
  await server.close();
  await desk.idle();
}

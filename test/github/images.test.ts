import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { IMAGE_LIMITS } from '../../src/formats/images.ts';
import { attachmentAt, fetchImages } from '../../src/github/images.ts';
import { attach, expireSignatures } from '../support/github/attachments.ts';
import { png } from '../support/png.ts';
import { bench } from './bench.ts';

const ID = 'a12644f5-c5c0-4855-a279-70277acecf9c';
const JPEG = Buffer.from('ffd8ffc00011080030004003012200021101031101ffd9', 'hex');
const GIF = Buffer.from('GIF89a\x40\0\x30\0\0\0\0;', 'latin1');
const idOf = (address: string) => address.slice(-ID.length);
const showing = (addresses: string[]) => [addresses.map((address) => `![](${address})`).join('\n')];

test('private attachments are fetched once each, named by their bytes, and the texts point at the files', async () => {
  const { hub, github } = await bench();
  const [first, second] = [attach(hub, png()), attach(hub, JPEG)];
  const [one, two] = [`${idOf(first)}.png`, `${idOf(second)}.jpg`];
  expect(await fetchImages(github, [`![](${first})`, 'None.', `<img src="${second}">\n\n![](${first})`])).toEqual({
    texts: [`![](.pipeline/${one})`, 'None.', `<img src=".pipeline/${two}">\n\n![](.pipeline/${one})`],
    images: { [one]: png(), [two]: JPEG },
    omitted: [],
  });
  expect(hub.calls.map(({ method }) => method)).toEqual(['POST', 'GET', 'GET']);
});

test('nothing is requested for an image that is not displayed, or not an attachment', async () => {
  const { hub, github } = await bench();
  const hidden = attach(hub, png());
  const texts = [`\`![](${hidden})\` <!-- ![](${hidden}) --> ![](${hub.serverUrl}/logo.png?token=secret)`];
  expect(await fetchImages(github, texts)).toEqual({
    texts,
    images: {},
    omitted: [expect.stringContaining(`the image \`${hub.serverUrl}/logo.png\`: Baton fetches only what is attached`)],
  });
  expect(hub.calls).toEqual([]);
});

test.each([
  ['https://github.com', `https://github.com/user-attachments/assets/${ID}`, true],
  ['https://github.com', `https://github.com/acme/widgets/assets/12/${ID.toUpperCase()}`, true],
  ['https://github.com', `https://user-images.githubusercontent.com/1/2-${ID}.png`, true],
  ['https://github.com', `https://private-user-images.githubusercontent.com/1/2-${ID}.png?jwt=x`, true],
  ['https://git.example', `https://git.example/storage/user/5/files/${ID}`, true],
  ['https://git.example', `https://media.git.example/user/5/files/${ID}`, true],
  ['https://git.example', `https://user-images.githubusercontent.com/1/2-${ID}.png`, false],
  ['https://github.com', `http://github.com/user-attachments/assets/${ID}`, false],
  ['https://github.com', `https://github.com:8443/user-attachments/assets/${ID}`, false],
  ['https://github.com', `https://github.com.example/user-attachments/assets/${ID}`, false],
  ['https://github.com', `https://me:word@github.com/user-attachments/assets/${ID}`, false],
  ['https://github.com', `https://github.com/acme/widgets/raw/main/assets/1/${ID}`, false],
  ['https://github.com', `https://camo.githubusercontent.com/1/2-${ID}.png`, false],
  ['https://github.com', `/user-attachments/assets/${ID}`, false],
])('on %s, %s is an attachment: %s', (server, address, is) => {
  expect(attachmentAt(address, server)?.id).toBe(is ? ID : undefined);
});

test('if GitHub signs nothing, a public attachment still arrives and a private one is reported', async () => {
  const { hub, connectAs } = await bench();
  const [open, closed] = [attach(hub, png(), { isPublic: true }), attach(hub, png())];
  const { images, omitted } = await fetchImages(connectAs(hub.actionsToken({})), showing([open, closed]));
  expect(Object.keys(images)).toEqual([`${idOf(open)}.png`]);
  expect(omitted).toEqual([expect.stringContaining(`\`${closed}\`: GitHub did not hand it over`)]);
});

test.each(['expires', 'is cut off', 'redirects elsewhere', 'redirects to itself'])(
  'an address that %s is reported, and its signature is told to nobody',
  async (fault) => {
    const { hub, github } = await bench();
    const address = attach(hub, png());
    const location = fault === 'redirects to itself' ? address : `${hub.serverUrl}/login`;
    hub.intercept({
      before({ method }) {
        if (method !== 'GET') return undefined;
        if (fault === 'expires') return void expireSignatures(hub);
        return fault === 'is cut off' ? 'drop' : { status: 302, headers: { location } };
      },
    });
    const lines: string[] = [];
    const log = { ...github.log, info: (line: string) => lines.push(line) };
    const fetched = await fetchImages({ ...github, log }, showing([address]));
    expect(fetched).toEqual({ texts: showing([address]), images: {}, omitted: [expect.stringContaining(address)] });
    expect(lines).toEqual([expect.stringContaining(idOf(address))]);
    expect(JSON.stringify([fetched, lines])).not.toContain(hub.calls[1].query.jwt);
  },
);

test('what a model would refuse is left out, with one sentence for each reason', async () => {
  const { hub, github } = await bench();
  const full = png({ bytes: IMAGE_LIMITS.bytes });
  const files = [
    GIF,
    Buffer.from('<svg/>'),
    png({ width: 8001 }),
    png({ bytes: full.length + 1 }),
    full,
    full,
    full,
    JPEG,
  ];
  const { images, omitted } = await fetchImages(github, showing(files.map((file) => attach(hub, file))));
  expect(Object.values(images).map(({ length }) => length)).toEqual([full.length, full.length, JPEG.length]);
  expect(omitted).toEqual([
    expect.stringMatching(/the images `\S+`, `\S+`: only PNG, JPEG and WebP/),
    expect.stringContaining('8000 pixels'),
    expect.stringContaining('over 5 MB'),
    expect.stringContaining('12 MB in all'),
  ]);
});

test('no more images are requested than can be kept', async () => {
  const { hub, github } = await bench();
  const addresses = Array.from({ length: 25 }, () => attach(hub, png()));
  const { images, omitted } = await fetchImages(github, showing(addresses));
  expect(Object.keys(images)).toHaveLength(20);
  expect(omitted).toEqual([expect.stringContaining('and 2 more: the limit is 20 images')]);
  expect(hub.calls).toHaveLength(21);
});

test("an image comes through the host's proxy", async () => {
  const { github } = await bench();
  const seen: unknown[] = [];
  const proxy = createServer(({ url, headers }, response) => {
    seen.push([url, headers.authorization]);
    response.end(png());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const env = { http_proxy: `http://127.0.0.1:${proxy.address().port}` };
  const address = `http://git.invalid/user-attachments/assets/${ID}`;
  const { images } = await fetchImages({ ...github, serverUrl: 'http://git.invalid', env }, showing([address]));
  expect(images).toEqual({ [`${ID}.png`]: png() });
  expect(seen).toEqual([[address, undefined]]);
});

test('if rendering signs nothing, the addresses come from the posts, which are read only then', async () => {
  const { hub, github } = await bench();
  const addresses = [attach(hub, png()), attach(hub, png())];
  const issue = hub.openIssue({ body: `![](${addresses[0]})` }).number;
  hub.comment(issue, `![](${addresses[1]})`);
  const fetched = async () => Object.keys((await fetchImages(github, showing(addresses), [1, issue, 99])).images);
  const queries = () => hub.calls.filter(({ kind }) => kind === 'graphql').length;
  const names = addresses.map((address) => `${idOf(address)}.png`);
  expect([await fetched(), queries()]).toEqual([names, 0]);
  hub.settings.markdownSigns = false;
  expect([await fetched(), queries()]).toEqual([names, 1]);
});

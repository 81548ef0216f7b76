import { shorten } from '../util/text.ts';

export interface Notice {
  event: 'awaiting-approval' | 'done' | 'human-needed';
  pipeline_id: string;
  repository: string;
  number: number;
  title: string;
  summary: string;
  url: string;
  cost_usd: number;
}

const HEADLINES: Record<Notice['event'], string> = {
  'awaiting-approval': 'a spec awaits approval',
  done: 'done',
  'human-needed': 'a person is needed',
};

/**
 * Limits in UTF-16 units. With Baton's own lines they fit in Discord's 2,000, the tightest limit of the four services.
 */
const MAX_TITLE = 256;
const MAX_SUMMARY = 1000;

/** Every mention and link in these services needs one of these characters. Their full-width forms have no effect. */
const MARKUP = /[<>@[\]]/g;
const FULL_WIDTH_OFFSET = 0xfee0;

function inert(text: string, limit: number): string {
  const line = text
    .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ')
    .replace(MARKUP, (mark) => String.fromCharCode(mark.charCodeAt(0) + FULL_WIDTH_OFFSET))
    .replaceAll('://', '：//')
    .trim();
  return shorten(line, limit);
}

/**
 * The notice as a chat message. Other people's text mentions nobody, and cannot pass for a line or a link of Baton's.
 */
function chatText(notice: Notice): string {
  const summary = inert(notice.summary, MAX_SUMMARY);
  return [
    `Baton: ${HEADLINES[notice.event]} (cost $${notice.cost_usd.toFixed(2)})`,
    `${notice.repository}#${notice.number}: ${inert(notice.title, MAX_TITLE)}`,
    ...(summary ? [`Summary: ${summary}`] : []),
    notice.url,
  ].join('\n');
}

export interface Service {
  payload(notice: Notice): unknown;
  /** The field of a 200 reply that holds a non-zero code if the message was refused. */
  errorField?: string;
}

const CHAT_SERVICES: (Service & { host: RegExp; path: RegExp })[] = [
  {
    // Slack
    host: /^hooks\.slack(-gov)?\.com$/,
    // Discord takes Slack's format at a webhook's `/slack` address.
    path: /\/services\/T\w+\/B\w+\/|\/webhooks\/\d+\/[\w-]+\/slack$/,
    payload: (notice) => ({ text: chatText(notice).replaceAll('&', '&amp;'), mrkdwn: false, unfurl_links: false }),
  },
  {
    // Discord
    host: /(^|\.)discord(app)?\.com$/,
    path: /\/api\/(v\d+\/)?webhooks\/\d+\/[\w-]+/,
    payload: (notice) => ({ content: chatText(notice), allowed_mentions: { parse: [] } }),
  },
  {
    // Feishu and Lark
    host: /^open\.(feishu\.cn|larksuite\.com|larkoffice\.com)$/,
    path: /\/open-apis\/bot\/v2\/hook\//,
    payload: (notice) => ({ msg_type: 'text', content: { text: chatText(notice) } }),
    errorField: 'code',
  },
  {
    // DingTalk
    host: /^oapi\.dingtalk\.(com|io)$/,
    path: /\/robot\/send\/?$/,
    payload: (notice) => ({ msgtype: 'text', text: { content: chatText(notice) }, at: { isAtAll: false } }),
    errorField: 'errcode',
  },
];

const PLAIN_JSON: Service = { payload: (notice) => notice };

export function serviceFor(url: URL): Service {
  return CHAT_SERVICES.find(({ host, path }) => host.test(url.hostname) || path.test(url.pathname)) ?? PLAIN_JSON;
}

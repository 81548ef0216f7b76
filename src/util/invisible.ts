import { stripVTControlCharacters } from 'node:util';

const INVISIBLE_RUN = /(?:\p{Default_Ignorable_Code_Point}|[^\P{Cc}\n\t]|[\uFFF9-\uFFFB])+/gu;
const PICTURE = /[\p{Extended_Pictographic}\p{Emoji_Modifier}]/u;
const SCRIPT_WITHOUT_JOINERS = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}]/u;
/** The only flags made of tag characters: England, Scotland and Wales. */
const FLAG_TAGS = ['gbeng', 'gbsct', 'gbwls'].map((code) =>
  String.fromCodePoint(...[...code].map((letter) => 0xe0000 + letter.charCodeAt(0)), 0xe007f),
);
const ZERO_WIDTH_ENTITY =
  /^&(ZeroWidthSpace|Negative\w+Space|NoBreak|Invisible(Times|Comma)|ApplyFunction|lrm|rlm|shy|af|it|ic);$/;

/** Removes terminal escape codes, and invisible characters that do not shape a neighbouring emoji or letter. */
export function withoutInvisible(text: string): string {
  return replaceInvisible(stripVTControlCharacters(text), () => '');
}

/** Writes each of the characters that {@link withoutInvisible} removes as its code, such as `⟨U+FEFF⟩`. */
export function showInvisible(text: string): string {
  return replaceInvisible(text, (character) => `⟨${codePointName(character)}⟩`);
}

export function codePointName(character: string): string {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}`;
}

function replaceInvisible(text: string, replace: (character: string) => string): string {
  return text.replace(INVISIBLE_RUN, (run: string, at: number) => {
    const before = [...text.slice(Math.max(0, at - 2), at)].at(-1) ?? '';
    const after = [...text.slice(at + run.length, at + run.length + 2)][0] ?? '';
    const kept = shapingPart(run, before, after);
    return kept + [...run.slice(kept.length)].map(replace).join('');
  });
}

/** Decodes an HTML entity if it stands for an invisible character, so that {@link withoutInvisible} sees it. */
export function decodeInvisible(entity: string): string {
  if (ZERO_WIDTH_ENTITY.test(entity)) return '';
  if (entity === '&zwj;') return '\u200D';
  if (entity === '&zwnj;') return '\u200C';
  const code = Number(entity.replace(/^&#|;$/g, '').replace(/^x/i, '0x'));
  if (!(code <= 0x10ffff)) return entity;
  const character = String.fromCodePoint(code);
  return character.search(INVISIBLE_RUN) === 0 ? character : entity;
}

function shapingPart(run: string, before: string, after: string): string {
  const start = (pattern: RegExp): string => pattern.exec(run)?.[0] ?? '';
  if (before === '🏴' && !run.startsWith('\u200D')) return FLAG_TAGS.find((tags) => run.startsWith(tags)) ?? '';
  if (PICTURE.test(before)) return start(PICTURE.test(after) ? /^[\uFE0E\uFE0F]?\u200D?/ : /^[\uFE0E\uFE0F]/);
  if (after === '\u20E3') return start(/^\uFE0F/);
  if (/\p{sc=Han}|\p{sc=Mongolian}/u.test(before)) return start(/^(?:\p{Variation_Selector}|\u180E)/u);
  return /[\p{L}\p{M}]/u.test(before) && !SCRIPT_WITHOUT_JOINERS.test(before) ? start(/^[\u200C\u200D]/) : '';
}

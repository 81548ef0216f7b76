export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

export function duration(seconds: number): string {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min${whole % 60 ? ` ${whole % 60} s` : ''}`;
}

/** Percent-encodes a path for a URL, including the parentheses that would end a Markdown link. */
export function urlText(text: string): string {
  const encoded = encodeURIComponent(Buffer.from(text).toString());
  return encoded.replaceAll('(', '%28').replaceAll(')', '%29').replaceAll('%2F', '/');
}

/** Joins the first `max` items with commas, and counts the rest: "a, b and 3 more". */
export function listSome(items: readonly (string | number)[], max: number): string {
  return items.slice(0, max).join(', ') + (items.length > max ? ` and ${items.length - max} more` : '');
}

import { parseXml as parse, XmlDocument, XmlElement } from '@rgrove/parse-xml';

/**
 * Throws if the text is not well formed. An empty text is an empty document. Only XML's own five entities are expanded;
 * others stay as they are written, since Maven accepts HTML's too.
 */
export function parseXml(text: string): XmlDocument {
  const trimmed = text.trim();
  return trimmed === '' ? new XmlDocument() : parse(trimmed, { ignoreUndefinedEntities: true });
}

/** The elements at any depth, in the order of the document. With `name`, only those of that name. */
export function elements(parent: XmlDocument | XmlElement, name?: string): XmlElement[] {
  const found: XmlElement[] = [];
  function visit(element: XmlElement): void {
    if (name === undefined || element.name === name) found.push(element);
    childrenOf(element).forEach(visit);
  }
  childrenOf(parent).forEach(visit);
  return found;
}

/** The text of the first child of that name, or an empty string. */
export function childText(parent: XmlElement | undefined, name: string): string {
  const child = parent && childrenOf(parent).find((element) => element.name === name);
  return child?.text.trim() ?? '';
}

function childrenOf(parent: XmlDocument | XmlElement): XmlElement[] {
  return parent.children.filter((child) => child instanceof XmlElement);
}

export function escapeXml(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

// An identity is `stage:STAGE/AGENT`, which only Baton gives out, or the name that a person's agent gave itself.
import { z } from 'zod';

/** The address at which any person's agent may read, and no stage. */
export const ANYONE = 'anyone';

const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,63}$/u;
const STAGE_ADDRESS = /^stage:(triage|research|spec|implement|review|relay|ask|learn)(\/\S{1,100})?$/;

function plain(name: string): string {
  return name.trim().normalize('NFC').toLowerCase();
}

/** A declared name has no colon, so it cannot pass for a stage's identity. */
export const DeclaredName = z
  .string()
  .overwrite(plain)
  .refine(
    (name) => NAME.test(name) && name !== ANYONE,
    `A name is up to 64 letters, digits, dots, hyphens and underscores, such as \`ana-codex\`, and is not \`${ANYONE}\`.`,
  );

export const Address = z
  .string()
  .overwrite(plain)
  .refine(
    (to) => NAME.test(to) || STAGE_ADDRESS.test(to),
    `Give a name, \`${ANYONE}\`, or a stage such as \`stage:implement\` or \`stage:review/codex\``,
  );

export interface StageIdentity {
  stage: string;
  agent: string | null;
}

/** The identity keeps its letter case, since the config may have two agents that differ by nothing else. */
export function stageIdentity({ stage, agent }: StageIdentity): string {
  return `stage:${stage}/${agent}`;
}

export function isStage(identity: string): boolean {
  return identity.startsWith('stage:');
}

export function isReviewer(identity: string): boolean {
  return /^stage:review(\/|$)/.test(identity);
}

/**
 * A reviewer reads only what people's agents and it itself wrote. Any other stage could pass on the implementer's text.
 */
export function mayRead(reader: string, author: string): boolean {
  return !isReviewer(reader) || !isStage(author) || author === reader;
}

export function isAddressed(to: string, reader: string): boolean {
  if (to === plain(reader)) return true;
  return isStage(reader) ? reader.split('/')[0] === to : to === ANYONE;
}

/** Whether the address has several readers, so that another may take a message once one has used up its deliveries. */
export function isShared(to: string): boolean {
  return to === ANYONE || to === 'stage:review' || to === 'stage:relay';
}

export function showIdentity(identity: string): string {
  return isStage(identity) ? identity : `${identity} (self-declared)`;
}

// As much of each language's syntax as it takes to tell code from comments, imports, types and inline tests.
import { posix } from 'node:path';
import { pythonAnnotations, type Span, typeScriptAnnotations } from './annotations.ts';

export interface Syntax {
  extensions: RegExp;
  comments: RegExp[];
  strings: RegExp[];
  /** The first line of an import. */
  imports?: RegExp;
  /** The first line of any other statement that no test can notice, such as a type, or that is itself a test. */
  inert?: RegExp;
  /** The first line of an arm that no keyword begins. */
  matchArm?: RegExp;
  /** Finds type annotations and hints for tools, in a source whose comments and strings are masked. */
  annotations?(masked: string): Span[];
  /** Set if `and` and `or` are operators. */
  hasWordOperators?: true;
  /** Set if indentation has a meaning. It is the statement that does nothing. */
  emptyBlock?: string;
}

const SLASHES = [/\/\/.*/, /\/\*[\s\S]*?(?:\*\/|$)/];
const HASH = /(?<![$\\])#.*/;
const DOUBLE = /"(?:\\.|[^"\\\n])*"/;
const SINGLE = /'(?:\\.|[^'\\\n])*'/;
const CHARACTER = /'(?:\\.[^'\n]{0,8}|[^'\\\n])'/;
const TRIPLE = /"""[\s\S]*?(?:(?<!\\)"""|$)|'''[\s\S]*?(?:(?<!\\)'''|$)/;
const TEMPLATE = /`(?:\\[\s\S]|[^`\\])*`/;
const REGEX = /\/(?<=(?:[=(,:;!&|?{[>]|return)\s{0,40}\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+\//;
const DOCSTRING = new RegExp(`(?=r?["']{3})(?<=(?:^|[^(,[{=+%\\\\\\s]\\s*\\n)[ \\t]*)r?(?:${TRIPLE.source})`);

function matches(pattern: RegExp): (masked: string) => Span[] {
  return (masked) => [...masked.matchAll(pattern)].map(({ index, 0: text }) => [index, index + text.length]);
}

const JAVASCRIPT = {
  comments: SLASHES,
  strings: [DOUBLE, SINGLE, TEMPLATE, REGEX],
  imports: /^(import\b(?![(.])|export (type )?[{*]|(const|let|var) [^=]+= require\([^()]*\)[\w.]*;?$)/,
};

const SYNTAXES: Syntax[] = [
  { extensions: /^([cm]?js|jsx)$/, ...JAVASCRIPT, inert: /^['"]use strict['"]/ },
  {
    extensions: /^([cm]?ts|tsx|vue|svelte)$/,
    ...JAVASCRIPT,
    inert: /^(export )?(default )?(declare \w|interface [\w$]|type [\w$]+\s*[=<])/,
    annotations: typeScriptAnnotations,
  },
  {
    extensions: /^py$/,
    comments: [HASH, DOCSTRING],
    strings: [TRIPLE, DOUBLE, SINGLE],
    imports: /^(from \S+ )?import\b/,
    inert:
      /^(__all__\b|if (\w+\.)?TYPE_CHECKING:|@(\w+\.)?overload$|type \w+.* = |\w+ = (\w+\.)?TypeVar\(|\w+: (\w+\.)?TypeAlias\b)/,
    annotations: pythonAnnotations,
    hasWordOperators: true,
    emptyBlock: 'pass',
  },
  {
    extensions: /^go$/,
    comments: SLASHES,
    strings: [DOUBLE, CHARACTER, /`[^`]*`/],
    imports: /^import\b/,
    inert: /^(package \w|type \w+ interface\b)/,
  },
  {
    extensions: /^rs$/,
    comments: SLASHES,
    strings: [/\br#+"[\s\S]*?"#+|\br"[^"]*"/, /"(?:\\[\s\S]|[^"\\])*"/, CHARACTER],
    imports: /^(pub(\(\w+\))? )?(use |extern crate |mod \w+;)/,
    inert: /^#\[(cfg\((all\()?test\b|(\w+::)?(test|rstest|bench)\b)/,
    matchArm: /^(?!match |let |return )[^{]{1,200}(\{[^{}]*\})? => /,
    annotations: matches(/#!?\[(allow|expect|warn|deny|inline|cold|must_use|doc|deprecated)\b[^\]]*\]/g),
  },
  {
    extensions: /^(java|kt|scala|cs|swift|zig|c|cc|cpp|cxx|h|hpp)$/,
    comments: SLASHES,
    strings: [TRIPLE, DOUBLE, CHARACTER],
    imports: /^(import |(global )?using [\w. =]+;|#\s*include\b)/,
    inert: /^(package \w|namespace [\w.]+;|#\s*(pragma|region|endregion|nullable)\b)/,
    annotations: matches(/@(Override|Deprecated|Suppress\w*|Nullable|No[nt]Null)\b(\([^()]*\))?/g),
  },
  {
    extensions: /^(php|dart|groovy)$/,
    comments: SLASHES,
    strings: [TRIPLE, DOUBLE, SINGLE],
    imports: /^(import |use \w+\\)/,
    inert: /^(<\?php$|namespace |package )/,
  },
  {
    extensions: /^(rb|exs?)$/,
    comments: [HASH, /\n=begin\b[\s\S]*?(?:\n=end\b|$)/, /@(?:module|type)?doc """[\s\S]*?(?:"""|$)/],
    strings: [DOUBLE, SINGLE, REGEX],
    imports: /^(require(_relative)?|import|alias) ['"A-Z]/,
    inert: /^(@(spec|typep?) |sig (\{|do))/,
    hasWordOperators: true,
  },
  { extensions: /^(sh|bash|pl|pm|r|jl)$/, comments: [HASH], strings: [DOUBLE, SINGLE] },
  { extensions: /^(hs|lua)$/, comments: [/--.*/], strings: [DOUBLE], imports: /^import /, hasWordOperators: true },
];

/** Undefined for a file that is not code, or that holds only types. */
export function syntaxOf(path: string): Syntax | undefined {
  const extension = posix.extname(path).slice(1).toLowerCase();
  return /\.d\.[cm]?ts$/.test(path) ? undefined : SYNTAXES.find(({ extensions }) => extensions.test(extension));
}

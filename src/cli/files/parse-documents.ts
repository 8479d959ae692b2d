import { Composer, type CST, isScalar, Lexer, LineCounter, Parser, type YAMLError } from "yaml";
import type { PlacedRefusal } from "../failure.ts";
import type { SourceText } from "./read-text.ts";
import { refusalAt, type SourceDocument } from "./source-document.ts";
import { CURLY_QUOTES, DEEPEST_NESTING, MOST_VALUES, ODD_SPACE, TreeReader } from "./tree-reader.ts";

/** A value takes a few tokens with its spaces and punctuation, so this many are far over the limit on values. */
const MOST_TOKENS = 5 * MOST_VALUES;

/** Parses step by step, so that a file past a limit is refused before it has cost much time or stack. */
function* boundedTokens({ file, text }: SourceText, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  const refusal = (message: string): PlacedRefusal =>
    refusalAt(file, lines.linePos(parser.offset).line, { path: [], message });
  lines.addNewLine(0);
  let tokens = 0;
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > DEEPEST_NESTING) throw refusal(`is nested over ${DEEPEST_NESTING} deep`);
    if (++tokens > MOST_TOKENS) throw refusal("the file has too many values; split it");
  }
  yield* parser.end();
}

function causeOf(error: YAMLError, line: string): string {
  if (error.code === "TAB_AS_INDENT" || /^ *\t/.test(line)) return "is indented with a tab; YAML allows only spaces";
  if (/[“”„‘’]/.test(line)) return CURLY_QUOTES;
  if (/[\u00a0\u200b\u3000]/.test(line)) return ODD_SPACE;
  if (error.code === "TAG_RESOLVE_FAILED") return `${error.message}; put text that starts with ! in quotes`;
  if (error.code === "BLOCK_AS_IMPLICIT_KEY") {
    return 'cannot be read: check the indentation here and on the next line, and put a value that holds ": " in quotes';
  }
  return error.message;
}

function syntaxRefusal({ file, text }: SourceText, lines: LineCounter, error: YAMLError): PlacedRefusal {
  const { line } = lines.linePos(Math.min(error.pos[0], Math.max(0, text.trimEnd().length - 1)));
  const written = text.slice(lines.lineStarts[line - 1], lines.lineStarts[line]);
  const isJson = /^\s*[[{]/.test(text);
  const cause = isJson && /^\s*\/[/*]/.test(written) ? "JSON has no comments; remove this one" : undefined;
  return refusalAt(file, line, { path: [], message: cause ?? causeOf(error, isJson ? written.trimStart() : written) });
}

/** Every document of a YAML or JSON file. A list counts as its items, and empty documents are skipped. */
export function parseDocuments(source: SourceText): SourceDocument[] {
  const lines = new LineCounter();
  const reader = new TreeReader(source, lines);
  const composer = new Composer({ schema: "core", merge: false, uniqueKeys: false, resolveKnownTags: false });
  const documents: SourceDocument[] = [];
  for (const { contents, errors, warnings } of composer.compose(boundedTokens(source, lines), true)) {
    const error = errors[0] ?? warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
    if (error) throw syntaxRefusal(source, lines, error);
    if (contents === null || (isScalar(contents) && contents.value === null)) continue;
    for (const placed of reader.read(contents)) {
      if (!placed.parts || Array.isArray(placed.value)) {
        const message = "is not a document, which is a map with apiVersion, kind, metadata and spec";
        throw refusalAt(source.file, placed.line, { path: [], message });
      }
      documents.push({ ...placed, file: source.file });
    }
  }
  return documents;
}

import { stringify } from "yaml";

/** The library leaves these bare, and Fairlead's own reader would take them for an editor's slip. */
const TYPOGRAPHY = /[“”„‘’\u00a0\u200b\u3000]/;

/** Text that `fairlead apply` reads back as it was. */
export function yamlOfDocuments(documents: readonly object[]): string {
  const texts = documents.map((document) => {
    const defaultStringType = TYPOGRAPHY.test(JSON.stringify(document)) ? "QUOTE_DOUBLE" : "PLAIN";
    return stringify(document, { lineWidth: 0, defaultStringType });
  });
  return texts.join("---\n");
}

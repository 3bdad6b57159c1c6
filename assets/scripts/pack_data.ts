// Queries of the pack's own files, for table scripts and mods.
/* oxlint-disable no-unused-vars -- The other files of this directory share its scope. */

/** The host's reply to a query of the pack. A refused command has the reply `null`. */
type PackReply<Result> = { result: Result } | { error: string } | null;
/** A row of the card catalogue. */
type CatalogueEntry = { cardId: string; data: Metadata };

async function queryPack<Result>(command: string, fields: object): Promise<Result> {
  const reply = await ask<PackReply<Result>>(command, fields);
  if (reply === null) throw new Error(`${command}: the host refused the query`);
  if ("error" in reply) throw new Error(`${command}: ${reply.error}`);
  return reply.result;
}

async function readDataFile(path: string): Promise<unknown> {
  const text = await queryPack<string>("readData", { path: String(path) });
  try {
    return parse(text);
  } catch (error) {
    throw new SyntaxError(`readData: ${path} is not valid JSON: ${error}`);
  }
}

/** Returns an element for each of `cardIds`, which is null if the catalogue has no such card. */
async function findCatalogueEntries(cardIds: string[]): Promise<(CatalogueEntry | null)[]> {
  if (!Array.isArray(cardIds)) throw new TypeError(`resolveCards: expected an array of card ids, got ${words(cardIds)}`);
  const rows = await queryPack<([key: string, json: string] | null)[]>("resolveCards", { ids: cardIds.map(String) });
  return rows.map((row, index) => row && { cardId: cardIds[index], data: parse(row[1]) });
}

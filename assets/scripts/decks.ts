// The pack's list of decks: a player chooses one, and it is spawned in their zones.
/* oxlint-disable no-unused-vars -- The other files of this directory share its scope. */

/** The tag of the piles that a choice spawns. It is followed by the seat. */
const CHOSEN_DECK_TAG = "chosen-deck-";
const MAIN_PARTITION_ID = "main";
const MAX_DECK_CARDS = 2000;
/** In feet. */
const DECK_SPAWN_HEIGHT = 0.05;
const DECK_SPACING = 0.3;

type ListedCard = { cardId: string; count?: number; partitionId?: string | null };
type ListedDeck = { id: string; name?: string; cards: ListedCard[] };
type DeckList = { path: string; packId: string };

/** Returns the pose of the pile of `partitionId`: in the zone of that name, or else beside the main pile. */
function findDeckPose(zones: Zone[], partitionId: string, index: number): Pick<SpawnOptions, "position" | "rotation"> {
  const findZone = (name: string): Zone | undefined => zones.find((zone) => zone.name.toLowerCase().includes(name.toLowerCase()));
  const ownZone = findZone(partitionId);
  const zone = ownZone ?? findZone("deck") ?? zones.find(({ zoneType }) => zoneType === "area");
  const [x, y, z] = zone?.position ?? [0, 0, 0];
  return { position: [x + (ownZone ? 0 : index * DECK_SPACING), y + DECK_SPAWN_HEIGHT, z], rotation: [0, zone?.rotationY ?? 0, 0] };
}

/** Replaces the piles of the earlier choice of `seat`. */
async function spawnListedDeck(deck: ListedDeck, seat: Seat, packId: string): Promise<void> {
  const cardCount = deck.cards.reduce((sum, { count = 1 }) => sum + count, 0);
  if (!(cardCount <= MAX_DECK_CARDS)) throw new RangeError(`the deck ${deck.id} has ${cardCount} cards, and the limit is ${MAX_DECK_CARDS}`);
  const tag = CHOSEN_DECK_TAG + seat;
  for (const piece of await tableWorld.getAllObjects({ tag })) if (!piece.locked) piece.destroy();
  const zones = (await tableWorld.getSeatZones(seat)).filter((zone) => zone.seat === seat);
  const partitions = [...Map.groupBy(deck.cards, (card) => card.partitionId ?? MAIN_PARTITION_ID)];
  const spawnPartition = async ([partitionId, entries]: [string, ListedCard[]], index: number): Promise<void> => {
    const cards = entries.flatMap(({ cardId, count = 1 }) => Array.from({ length: count }, () => ({ cardId, faceDown: true })));
    const cardSource = { source: { kind: "mod", id: packId, version: 1 }, deckId: `game:${deck.id}`, partitionId };
    const pose = findDeckPose(zones, partitionId, index);
    const pile = await tableWorld.spawnObject({ kind: "deck", name: deck.name, tags: [tag], metadata: { cards, cardSource }, ...pose });
    if (cards.length > 1) pile?.shuffle();
  };
  await Promise.all(partitions.map(spawnPartition));
}

async function showDeckList({ path, packId }: DeckList, seat: Seat): Promise<void> {
  const { decks } = (await readDataFile(path)) as { decks?: ListedDeck[] };
  if (!Array.isArray(decks)) throw new TypeError(`${path} has no array "decks"`);
  const widget: Widget = {
    id: ` decks ${seat}`,
    kind: "prompt",
    title: "Choose a deck",
    audience: { scope: "seats", seats: [seat] },
    choices: { options: decks.map(({ id, name }) => ({ id, label: name ?? id })) },
    dismissible: true,
  };
  showInternalWidget(widget, ({ actionId }) => {
    hideWidget(widget.id);
    const deck = decks.find(({ id }) => id === actionId);
    return deck && spawnListedDeck(deck, seat, packId);
  });
}

// A script's view of one piece.

const handles = new Map<string, Handle>();

/** Packs and mods write `{x, y, z}`, and table scripts `[x, y, z]`. */
function toXyz(vector: Vector | Xyz | undefined): Xyz | undefined {
  return Array.isArray(vector) ? { x: vector[0], y: vector[1], z: vector[2] } : vector;
}

function firstHandle(_answer: unknown, pieces: string[]): Handle | null {
  return pieces.length > 0 ? Handle.renewed(pieces[0]) : null;
}

class Handle implements ObjectHandle {
  readonly id: string;
  /** Read from the snapshot when first needed, as most handlers look at few fields or none. */
  #fields: any;
  #delegates?: Record<string, Multicast>;

  private constructor(id: string) {
    this.id = id;
  }

  /** The one handle of this piece, with its fields as in the latest snapshot. */
  static renewed(id: string): Handle {
    let handle = handles.get(id);
    if (handle) handle.#fields = undefined;
    else handles.set(id, (handle = new Handle(id)));
    return handle;
  }

  /** Whoever keeps the handle of a destroyed piece keeps its last fields. */
  static discard(id: string): void {
    const handle = handles.get(id);
    if (handle) handle.#read();
    handles.delete(id);
  }

  static delegate(id: string, name: string): Multicast | undefined {
    const handle = handles.get(id);
    return handle && handle.#delegates?.[name];
  }

  #read(): any {
    return (this.#fields ??= parse(native.read(this.id) ?? "{}"));
  }

  #delegate(name: string): Multicast {
    return ((this.#delegates ??= {})[name] ??= new Multicast());
  }

  #act(action: ObjectAction, target?: string): void {
    send("act", { id: this.id, action, target });
  }

  toJSON(): object { return { id: this.id, ...this.#read() }; }

  get kind(): ObjectKind { return this.#read().kind; }
  get name(): string | null { return this.#read().name; }
  get position(): Vector { return this.#read().position; }
  get rotation(): Vector { return this.#read().rotation; }
  get scale(): Vector { return this.#read().scale; }
  get displayName(): string { return this.#read().displayName; }
  get seat(): Seat | null { return this.#read().seat; }
  get tooltip(): ObjectHandle["tooltip"] { return this.#read().tooltip ?? null; }
  get counters(): ObjectHandle["counters"] { return this.#read().counters ?? {}; }
  get tags(): string[] { return this.#read().tags; }
  get metadata(): Metadata { return this.#read().metadata; }
  get stackCount(): number { return this.#read().stackCount; }
  get faceUp(): boolean | null { return this.#read().faceUp; }
  get locked(): boolean { return this.#read().locked; }
  get tapped(): boolean { return this.#read().tapped; }
  get ownerSeat(): Seat | null { return this.#read().ownerSeat; }
  get held(): boolean { return this.#read().held; }
  get cardId(): string | undefined { return this.metadata.cardId; }
  get cards(): ObjectHandle["cards"] { return this.metadata.cards; }
  get infinite(): boolean | undefined { return this.#read().infinite; }
  get value(): number | null | undefined { return this.#read().value; }

  flip(): void { this.#act("flip"); }
  rotate(): void { this.#act("rotate"); }
  lock(): void { this.#act("lock"); }
  unlock(): void { this.#act("unlock"); }
  tap(): void { this.#act("tap"); }
  untap(): void { this.#act("untap"); }
  shuffle(): void { this.#act("shuffle"); }
  draw(): void { this.#act("draw"); }
  deal(): void { this.#act("deal"); }
  split(): void { this.#act("split"); }
  combine(target?: ObjectHandle): void { this.#act("combine", target?.id); }
  roll(): void { this.#act("roll"); }
  destroy(): void { this.#act("delete"); }
  setPosition(position: Vector): void { send("place", { id: this.id, position: toXyz(position) }); }
  setRotation(rotation: Vector): void { send("place", { id: this.id, rotation: toXyz(rotation) }); }

  setTooltip(tooltip: Tooltip | null): void {
    const isEnabled = !!tooltip && tooltip.enabled !== false;
    const texts = isEnabled ? { title: stripMarkup(tooltip.title ?? ""), description: stripMarkup(tooltip.description ?? "") } : null;
    send("tooltip", { id: this.id, tooltip: texts });
  }

  setCounter(counterId: string, count: number): void {
    if (!Number.isInteger(count)) throw new TypeError(`setCounter: count must be an integer, got ${words(count)}`);
    send("counter", { id: this.id, counterId: String(counterId), count });
  }

  getCounter(counterId: string): number {
    return Object.hasOwn(this.counters, counterId) ? this.counters[counterId] : 0;
  }

  refresh(): Promise<ObjectHandle | null> { return ask("objects", { id: this.id }, firstHandle); }
  drawCard(): Promise<ObjectHandle | null> { return ask("take", { id: this.id }, firstHandle); }

  dealTo(options: Parameters<ObjectHandle["dealTo"]>[0]): Promise<ObjectHandle | null> {
    return ask("deal", { id: this.id, to: options }, firstHandle);
  }

  takeObject(options?: { position?: Vector }): Promise<ObjectHandle | null> {
    return ask("take", { id: this.id, position: toXyz(options?.position) }, firstHandle);
  }

  get onCreated(): Multicast { return this.#delegate("onObjectCreated"); }
  get onDestroyed(): Multicast { return this.#delegate("onObjectDestroyed"); }
  get onPickedUp(): Multicast { return this.#delegate("onObjectPickedUp"); }
  get onDropped(): Multicast { return this.#delegate("onObjectDropped"); }
  get onAction(): Multicast { return this.#delegate("onObjectAction"); }
  get onRolled(): Multicast { return this.#delegate("onDiceRolled"); }
  get onCardDrawn(): Multicast { return this.#delegate("onCardDrawn"); }
  get onShuffled(): Multicast { return this.#delegate("onContainerShuffled"); }
  get onPressed(): Multicast { return this.#delegate("onPressed"); }
}

/** An item remembers its place, so that it can be removed without a search. It is in at most one heap. */
export interface HeapItem {
  heapIndex: number;
}

/** A binary heap whose first item is the least by `compare`. */
export class Heap<Item extends HeapItem> {
  readonly #items: Item[];
  readonly #compare: (a: Item, b: Item) => number;

  constructor(compare: (a: Item, b: Item) => number, items: Iterable<Item> = []) {
    this.#compare = compare;
    this.#items = [...items];
    this.reorder();
  }

  get size(): number {
    return this.#items.length;
  }

  /** In no particular order. */
  get items(): readonly Item[] {
    return this.#items;
  }

  first(): Item | undefined {
    return this.#items[0];
  }

  /** Least first, reading no more of the heap than is asked for. The heap must not change meanwhile. */
  *ascending(): Generator<Item, undefined> {
    type Place = HeapItem & { readonly item: Item };
    const frontier = new Heap<Place>((a, b) => this.#compare(a.item, b.item));
    const reach = (at: number): void => {
      const item = this.#items[at];
      if (item) frontier.add({ item, heapIndex: 0 });
    };
    reach(0);
    for (let place = frontier.first(); place; place = frontier.first()) {
      frontier.remove(place);
      yield place.item;
      reach(2 * place.item.heapIndex + 1);
      reach(2 * place.item.heapIndex + 2);
    }
  }

  has(item: Item): boolean {
    return this.#items[item.heapIndex] === item;
  }

  add(item: Item): void {
    item.heapIndex = this.#items.push(item) - 1;
    this.#raise(item);
  }

  remove(item: Item): void {
    if (!this.has(item)) return;
    const last = this.#items.pop() as Item;
    if (last === item) return;
    this.#put(last, item.heapIndex);
    this.update(last);
  }

  /** Call after an item's key has changed. */
  update(item: Item): void {
    this.#raise(item);
    this.#lower(item);
  }

  /** Call after the keys of many items have changed. */
  reorder(): void {
    for (let at = this.#items.length - 1; at >= 0; at--) {
      const item = this.#items[at] as Item;
      item.heapIndex = at;
      this.#lower(item);
    }
  }

  #put(item: Item, at: number): void {
    this.#items[at] = item;
    item.heapIndex = at;
  }

  #swap(a: Item, b: Item): void {
    const at = a.heapIndex;
    this.#put(a, b.heapIndex);
    this.#put(b, at);
  }

  #raise(item: Item): void {
    while (item.heapIndex > 0) {
      const parent = this.#items[(item.heapIndex - 1) >> 1] as Item;
      if (this.#compare(item, parent) >= 0) return;
      this.#swap(item, parent);
    }
  }

  #lower(item: Item): void {
    for (let at = 2 * item.heapIndex + 1; at < this.#items.length; at = 2 * item.heapIndex + 1) {
      let child = this.#items[at] as Item;
      if (at + 1 < this.#items.length && this.#compare(this.#items[at + 1] as Item, child) < 0) {
        child = this.#items[at + 1] as Item;
      }
      if (this.#compare(child, item) >= 0) return;
      this.#swap(item, child);
    }
  }
}

/** A map that forgets its oldest entries. */
export class Recent<Value> extends Map<string, Value> {
  constructor(private limit: number) {
    super();
  }

  override set(key: string, value: Value): this {
    this.delete(key);
    const [oldest] = this.keys();
    if (this.size >= this.limit && oldest !== undefined) this.delete(oldest);
    return super.set(key, value);
  }
}

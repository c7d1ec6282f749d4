export class Recent extends Map {
    limit;
    constructor(limit) {
        super();
        this.limit = limit;
    }
    set(key, value) {
        this.delete(key);
        const [oldest] = this.keys();
        if (this.size >= this.limit && oldest !== undefined)
            this.delete(oldest);
        return super.set(key, value);
    }
}

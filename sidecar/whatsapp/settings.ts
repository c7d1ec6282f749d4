/** What the gateway gives the plugin for one account. */
export interface Settings {
  /** The account's folder. */
  dir: string;
  /** The number is the owner's own, which they also chat with. */
  selfChat: boolean;
  /** The groups that the config names by their id. */
  groups: string[];
  readReceipts: boolean;
  webSocketUrl: string;
}

/** An error after which the gateway does not try again. */
export const permanent = (message: string) => Object.assign(new Error(message), { permanent: true });

/** An error that says that nothing was sent. */
export const notYet = (message: string, retryAfterMs = 0) => Object.assign(new Error(message), { retryAfterMs });

export const describe = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const permanent = (message) => Object.assign(new Error(message), { permanent: true });
export const notYet = (message, retryAfterMs = 0) => Object.assign(new Error(message), { retryAfterMs });
export const describe = (error) => (error instanceof Error ? error.message : String(error));

import { useDraft } from "../drafts";
import { Action } from "../ui";

type Secret = { title: string; text: string };

/** On a phone the card would otherwise appear below the screen. */
const reveal = (card: HTMLElement | null) => card?.scrollIntoView({ block: "nearest" });

/** Returns the cards of secrets that the gateway gives only once, and a function that adds one. Each stays until it is dismissed. */
export function useShownOnce(key: string) {
  const [secrets = [], setSecrets] = useDraft<Secret[]>(`shown.${key}`, true);
  const dismiss = (secret: Secret) => setSecrets(secrets.length > 1 ? secrets.filter((other) => other !== secret) : undefined);
  const cards = secrets.map((secret) => (
    <div key={secret.text} class="form once" role="status" ref={reveal}>
      <b>{secret.title}</b>
      <pre>{secret.text}</pre>
      <div class="tools">
        {isSecureContext && (
          <Action primary run={() => navigator.clipboard.writeText(secret.text).then(() => "Copied.")}>
            Copy
          </Action>
        )}
        <Action run={() => dismiss(secret)}>Dismiss it</Action>
      </div>
    </div>
  ));
  return [cards, (secret: Secret) => setSecrets([...secrets, secret])] as const;
}

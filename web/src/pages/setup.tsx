import type { Result } from "../api";
import { useDraft } from "../drafts";
import { capital, duration, route } from "../format";
import { Field, Form, type Value } from "../forms";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Card, Loaded, Page, Select } from "../ui";
import { ConnectChannel } from "./channels-add";
import { LetOwnerIn } from "./channels-owner";

async function test(ref: string) {
  const model = (await call("models.status", { probe: true })).models.find(({ provider, id }) => `${provider}/${id}` === ref);
  const answered = model?.keys?.find((key) => key.probeMillis !== undefined);
  if (answered && !model?.problem) return `${ref} answered in ${duration(answered.probeMillis ?? 0)}.`;
  throw new Error(`${ref} does not work. ${model?.problem ?? model?.keys?.[0]?.problem ?? ""}`);
}

function ChooseModel({ vendors }: { vendors: Result<"setup.options">["vendors"] }) {
  const [picked, setProvider] = useDraft<string>("setup.provider");
  const provider = picked ?? (vendors.find(({ hasKey }) => hasKey) ?? vendors[0])?.name ?? "custom";
  const vendor = vendors.find(({ name }) => name === provider);
  async function save(value: Value) {
    setProvider(provider);
    const { model, millis } = await call("setup.model", {
      provider,
      model: value("model"),
      baseUrl: value("baseUrl"),
      apiKey: value("apiKey"),
    });
    return `${model} answered in ${duration(millis)}, and is saved.`;
  }
  return (
    <Form id={`model.${provider}`} initial={{ model: vendor?.model ?? "" }} submit="Test and save" run={save}>
      <Select
        labelled
        label="Provider"
        value={provider}
        options={[
          ...vendors.map(({ name }): [string, string] => [name, capital(name)]),
          ["ollama", "Ollama"],
          ["custom", "Another OpenAI-style server"],
        ]}
        onPick={setProvider}
      />
      <Field key={provider} label="Model" name="model" />
      {!vendor && (
        <Field
          key={`${provider} address`}
          label="Address"
          name="baseUrl"
          hint={provider === "ollama" ? "http://127.0.0.1:11434" : "http://127.0.0.1:8080/v1"}
          optional={provider === "ollama"}
        />
      )}
      {provider !== "ollama" && (
        <Field
          key={`${provider} key`}
          label="API key"
          name="apiKey"
          type="password"
          hint={vendor?.hasKey ? "Already set" : vendor ? undefined : "If it needs one. A new address never gets the old key"}
          optional={!vendor || vendor.hasKey}
        />
      )}
    </Form>
  );
}

export function Setup() {
  const status = useQuery("status", {});
  const accounts = useQuery("channels.list", {}).data ?? [];
  const model = status.data?.agents[0]?.model;
  return (
    <Page
      title="Set-up"
      intro="A model is all that Chela needs. A chat app puts it in your pocket."
      tools={
        model && (
          <a class="button" href={route("chat")}>
            Start chatting
          </a>
        )
      }
    >
      <Loaded query={useQuery("setup.options", {})}>
        {({ vendors, channels }) => (
          <>
            <Card
              title="1. Choose a model"
              tools={
                model && (
                  <>
                    <span class="dim">Now {model}</span>
                    <Action run={() => test(model)}>Test</Action>
                  </>
                )
              }
            >
              <ChooseModel vendors={vendors} />
            </Card>
            <Card title="2. Connect a chat app, if you like">
              <ConnectChannel services={channels} accounts={accounts} />
            </Card>
            <LetOwnerIn accounts={accounts} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

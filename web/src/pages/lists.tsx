import { useEffect, useState } from "preact/hooks";
import type { Params, Result } from "../api";
import { route } from "../format";
import { Choice, EntryForm, Field, Form, type Value } from "../forms";
import { call } from "../gateway";
import { messageOf, reloadQueries, useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Row, toast } from "../ui";

type Shelf = Result<"lists.list">;
type Item = Shelf["items"][number];

const change = (params: Params<"lists.change">) => call("lists.change", params);

function ItemRow({ list, item }: { list: string; item: Item }) {
  // A tick shows at once, and until the list has been read again.
  const [pressed, setPressed] = useState<{ of: Item; ticked: boolean }>();
  const ticked = pressed?.of === item ? pressed.ticked : !!item.ticked;
  async function tick(ticked: boolean) {
    setPressed({ of: item, ticked });
    await change({ id: list, action: ticked ? "tick" : "untick", item: item.id }).catch((error) => {
      setPressed(undefined);
      toast(messageOf(error), true);
    });
    reloadQueries();
  }
  return (
    <li class="row item">
      <label>
        <input type="checkbox" checked={ticked} onChange={(event) => tick(event.currentTarget.checked)} />
        <span class={ticked ? "ticked dim" : ""}>{item.text}</span>
        {item.by && <small class="dim">{item.by}</small>}
      </label>
      <Action icon="trash" run={() => change({ id: list, action: "remove", item: item.id })}>{`Remove ${item.text}`}</Action>
    </li>
  );
}

function OpenList({ list: { id, name, note, shared, mayDelete }, items }: { list: Shelf["lists"][number]; items: Item[] }) {
  const add = (text: string) => change({ id, action: "add", text });
  return (
    <Card
      title={name}
      tools={
        <>
          <Badge text={shared ? "shared" : "private"} />
          {items.some(({ ticked }) => ticked) && <Action run={() => change({ id, action: "clear_ticked" })}>Clear ticked</Action>}
          {mayDelete && (
            <Action icon="trash" ask={`Delete ${name} with all that is on it?`} run={() => change({ id, action: "delete" })}>
              {`Delete ${name}`}
            </Action>
          )}
        </>
      }
    >
      <List of={items} empty="It is empty.">
        {(item) =>
          note ? (
            <Row key={item.id} title={<p class="plain">{item.text}</p>} detail={item.by} />
          ) : (
            <ItemRow key={item.id} list={id} item={item} />
          )
        }
      </List>
      {note ? (
        <Form id={`list.${id}`} submit="Add" run={(value) => add(value("text"))}>
          <Field label={`Add to ${name}`} name="text" lines={3} wide />
        </Form>
      ) : (
        <EntryForm id={`list.${id}`} label={`Add to ${name}`} hint="milk, eggs" submit="Add" run={add} />
      )}
    </Card>
  );
}

export function Lists({ path: [id] }: { path: string[] }) {
  // The first list stays open when someone makes another that comes before it.
  const [first, setFirst] = useState<string>();
  const shelf = useQuery("lists.list", { id: id || first });
  useEffect(() => setFirst(shelf.data?.open), [shelf.data?.open]);
  async function make(value: Value) {
    const made = await change({ action: "make", text: value("name"), shared: value("whose") === "shared" });
    location.hash = route("lists", made.id ?? "");
  }
  return (
    <Page title="Lists" intro="Your own lists and notes, and those that the household shares.">
      <Loaded query={shelf}>
        {({ lists, open, items }) => {
          const list = lists.find((one) => one.id === open);
          return (
            list && (
              <div class="split">
                <nav class="side" aria-label="Lists">
                  {lists.map((one) => (
                    <a key={one.id} href={route("lists", one.id)} aria-current={one.id === open}>
                      {one.name} {one.shared && <small>shared</small>}
                    </a>
                  ))}
                </nav>
                <OpenList key={open} list={list} items={items} />
              </div>
            )
          );
        }}
      </Loaded>
      <Card title="New list">
        <Form id="new-list" submit="Make the list" initial={{ whose: "private" }} run={make}>
          <Field label="Name" name="name" hint="Shopping" />
          <Choice
            label="Who sees it"
            name="whose"
            options={[
              ["private", "Only me"],
              ["shared", "The whole household"],
            ]}
          />
        </Form>
      </Card>
    </Page>
  );
}

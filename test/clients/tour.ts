// What every client is asked to do, against the fixtures in test/conformance/testdata.
import assert from "node:assert/strict";

/** How to reach mcpres. The Go test passes it as JSON, in the variable TARGET. */
export type Target = { protocolVersion: string } & (
  | { url: string; token: string }
  | { command: string; args: string[] }
);

export const target: Target = JSON.parse(process.env.TARGET ?? "");

/** The methods that both generations of the SDK's client have. */
interface Reader {
  listResources(): Promise<{ resources: { uri: string }[] }>;
  listResourceTemplates(): Promise<{ resourceTemplates: { uriTemplate: string }[] }>;
  readResource(params: { uri: string }): Promise<{ contents: ({ text: string } | { blob: string })[] }>;
  listTools(): Promise<{ tools: { name: string }[] }>;
  callTool(params: { name: string; arguments: Record<string, string> }): Promise<object>;
  complete(params: {
    ref: { type: "ref/resource"; uri: string };
    argument: { name: string; value: string };
  }): Promise<{ completion: { values: string[] } }>;
}

/** Subscribes to a URI, and returns the function that ends the subscription. */
type Subscribe = (uri: string, updated: (uri: string) => void) => Promise<() => Promise<unknown>>;

export async function tour(client: Reader, subscribe: Subscribe): Promise<void> {
  const read = async (uri: string): Promise<string> => {
    const [content] = (await client.readResource({ uri })).contents;
    return "text" in content ? content.text : Buffer.from(content.blob, "base64").toString("latin1");
  };
  const template = "test://template/{id}/data";

  assert.ok((await client.listResources()).resources.some(({ uri }) => uri === "test://static-text"));
  assert.ok((await client.listResourceTemplates()).resourceTemplates.some(({ uriTemplate }) => uriTemplate === template));

  assert.equal(await read("test://static-text"), "Grüße from mcpres.\n");
  assert.ok((await read("test://static-binary")).startsWith("\x89PNG\r\n"));
  assert.deepEqual(JSON.parse(await read("test://template/caf%C3%A9/data")), { id: "café" });
  await assert.rejects(read("test://absent"), /not found/i);

  const completed = await client.complete({ ref: { type: "ref/resource", uri: template }, argument: { name: "id", value: "1" } });
  assert.deepEqual(completed.completion.values, ["123"]);

  const tools = (await client.listTools()).tools.map(({ name }) => name);
  assert.deepEqual(tools.sort(), [
    "find_problems", "list_changes", "list_objects", "list_resources", "query_logs", "query_metrics",
    "read_resource", "search_resources", "wait_for_change",
  ]);
  const result = await client.callTool({ name: "read_resource", arguments: { uri: "test://static-text" } });
  assert.match(JSON.stringify(result), /Grüße from mcpres/);

  // The resource is a clock, so it changes by itself.
  const clock = "test://watched-resource";
  const before = await read(clock);
  const update = Promise.withResolvers<string>();
  const unsubscribe = await subscribe(clock, update.resolve);
  assert.equal(await update.promise, clock);
  assert.notEqual(await read(clock), before);
  await unsubscribe();
  // A wait is answered as a stream.
  assert.match(JSON.stringify(await client.callTool({ name: "wait_for_change", arguments: { uri: clock } })), /changed: version/);
  assert.ok(await read("test://static-text"));
}

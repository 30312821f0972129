// Takes the tour with the official TypeScript SDK 2.x, in either era.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import assert from "node:assert/strict";

import { target, tour } from "./tour.ts";

const modern = target.protocolVersion >= "2026";
const client = new Client({ name: "sdk2", version: "0" }, { versionNegotiation: { mode: modern ? "auto" : "legacy" } });
const errors: Error[] = [];
client.onerror = (error: Error): void => void errors.push(error);
await client.connect(
  "url" in target
    ? new StreamableHTTPClientTransport(new URL(target.url), { requestInit: { headers: { Authorization: `Bearer ${target.token}` } } })
    : new StdioClientTransport(target),
);
assert.equal(client.getNegotiatedProtocolVersion(), target.protocolVersion);

await tour(client, async (uri, updated) => {
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => updated(params.uri));
  if (!modern) {
    await client.subscribeResource({ uri });
    return () => client.unsubscribeResource({ uri });
  }
  const subscription = await client.listen({ resourceSubscriptions: [uri] });
  assert.deepEqual(subscription.honoredFilter.resourceSubscriptions, [uri]);
  return () => subscription.close();
});
assert.deepEqual(errors, []);
await client.close();

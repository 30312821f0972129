// Takes the tour with the official TypeScript SDK 1.x, which speaks only the legacy era.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { LATEST_PROTOCOL_VERSION, ResourceUpdatedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import assert from "node:assert/strict";

import { target, tour } from "./tour.ts";

assert.equal(LATEST_PROTOCOL_VERSION, target.protocolVersion);
const client = new Client({ name: "sdk1", version: "0" });
const errors: Error[] = [];
client.onerror = (error: Error): void => void errors.push(error);
await client.connect(
  "url" in target
    ? new StreamableHTTPClientTransport(new URL(target.url), { requestInit: { headers: { Authorization: `Bearer ${target.token}` } } })
    : new StdioClientTransport(target),
);

await tour(client, async (uri, updated) => {
  client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => updated(params.uri));
  await client.subscribeResource({ uri });
  return () => client.unsubscribeResource({ uri });
});
assert.deepEqual(errors, []);
await client.close();

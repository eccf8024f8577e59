// Receives waggle's webhooks in any format. Needs Node.js 18.
//
//   WEBHOOK_SECRET=… PORT=9000 node receiver.mjs
import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";

// The handshake needs no secret: start without it, register, and start again with the one that you get.
const secret = process.env.WEBHOOK_SECRET;

// Your work goes here. If it throws, the delivery comes again.
// Mind that JSON.parse rounds integers above 2^53.
async function handle(event, data) {
  console.log("received", event, JSON.stringify(data));
}

const sha256 = (text) => createHash("sha256").update(text).digest();
const same = (a, b) => timingSafeEqual(sha256(a), sha256(b));
const fresh = (time) => Math.abs(Date.now() / 1000 - time) < 300;

// Checks the bytes as they arrived: JSON that was parsed and written again has another signature.
function signedFormat(headers, body) {
  const hmac = (key, prefix, encoding) => createHmac("sha256", key).update(prefix).update(body).digest(encoding);
  if (headers["ms-signature"]) {
    return same(headers["ms-signature"].toLowerCase(), "sha256=" + hmac(secret, "", "hex")) && "billbee";
  }
  const [, t, v1] = /^t=(\d+),v1=(\w+)$/.exec(headers["x-bpnext-net-signature"]) ?? [];
  if (v1) return same(v1, hmac(secret, `${t}.`, "hex")) && fresh(t) && "bpnext";

  const key = Buffer.from(/^whsec_([\w+/=]+)$/.exec(secret)?.[1] ?? "", "base64");
  const { "webhook-id": id, "webhook-timestamp": time, "webhook-signature": all = "" } = headers;
  const expected = "v1," + hmac(key, `${id}.${time}.`, "base64");
  return key.length > 0 && all.split(" ").some((one) => same(one, expected)) && fresh(time) && "standard";
}

const busy = new Set();

async function receive(request) {
  if (request.method === "GET") {
    return [200, new URL(request.url, "http://host").searchParams.get("echo") ?? ""]; // The handshake.
  }
  if (!secret) return [503, "set WEBHOOK_SECRET"];
  let size = 0;
  const chunks = [];
  for await (const chunk of request) {
    if ((size += chunk.length) > 2 ** 21) return [413, "too large"];
    chunks.push(chunk);
  }
  const body = Buffer.concat(chunks);
  const format = signedFormat(request.headers, body);
  if (!format) return [401, "wrong signature"];

  const message = JSON.parse(body);
  const [id, events] = {
    billbee: () => [message.Id, message.Notifications.map((one) => [one.Action, one])],
    bpnext: () => [message.id, [[message.event, message.data]]],
    standard: () => [request.headers["webhook-id"], [[message.type, message.data]]],
  }[format]();

  // A repeat has the same id. With a database, insert the id under a unique key
  // in the transaction that does the work, instead of keeping these files.
  const mark = join(tmpdir(), "webhook-" + sha256(id).toString("hex"));
  if (existsSync(mark)) return [200, "repeat"];
  if (busy.has(id)) return [409, "still working on it"];
  busy.add(id);
  try {
    for (const [event, data] of events) await handle(event, data);
    writeFileSync(mark, "done");
  } finally {
    busy.delete(id);
  }
  return [200, "ok"];
}

const server = createServer(async (request, response) => {
  const [status, text] = await receive(request).catch((error) => (console.error(error), [500, "failed"]));
  response.writeHead(status, { "Content-Type": "text/plain" }).end(text);
}).listen(process.env.PORT ?? 9000, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${server.address().port}`));

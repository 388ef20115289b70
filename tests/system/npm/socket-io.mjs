// Two Socket.IO servers that share nothing but Yodel, each with one user.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { createAdapter, createShardedAdapter } from "@socket.io/redis-adapter";
import { createClient } from "redis";
import { Server } from "socket.io";
import { io as connect } from "socket.io-client";

const url = `redis://127.0.0.1:${process.argv[2]}`;

async function startServer(makeAdapter) {
  const publisher = await createClient({ url }).connect();
  const subscriber = await publisher.duplicate().connect();
  const http = createServer().listen(0, "127.0.0.1");
  await once(http, "listening");
  const io = new Server(http, { adapter: makeAdapter(publisher, subscriber) });
  io.on("connection", (socket) => socket.join("lobby"));
  const user = connect(`http://127.0.0.1:${http.address().port}`);
  await once(user, "connect");
  await subscriber.ping(); // its subscriptions were sent before this

  async function stop() {
    user.close();
    await io.close();
    await Promise.all([publisher.close(), subscriber.close()]);
  }
  return { io, user, stop };
}

for (const makeAdapter of [createAdapter, createShardedAdapter]) {
  const [east, west] = [await startServer(makeAdapter), await startServer(makeAdapter)];

  const heard = once(west.user, "news");
  east.io.to("lobby").emit("news", "hello", Buffer.from([0, 255]));
  assert.deepEqual(await heard, ["hello", Buffer.from([0, 255])]);

  // These wait for as many servers as PUBSUB counts.
  const sockets = await west.io.in("lobby").fetchSockets();
  assert.deepEqual(sockets.map(({ id }) => id).sort(), [east.user.id, west.user.id].sort());
  east.io.on("who", (answer) => answer("east"));
  assert.deepEqual(await west.io.serverSideEmitWithAck("who"), ["east"]);

  await Promise.all([east.stop(), west.stop()]);
}
console.log("done");

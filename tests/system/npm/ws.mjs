import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { on, once } from "node:events";
import WebSocket from "ws";

// On its default settings, ws offers compression and checks every frame that it gets.
async function open(path) {
  const socket = new WebSocket(`ws://127.0.0.1:${process.argv[2]}${path}`);
  const messages = on(socket, "message");
  socket.read = async () => {
    const [data, isBinary] = (await messages.next()).value;
    return isBinary ? data : data.toString();
  };
  await once(socket, "open");
  return socket;
}

const echo = await open("/echo");
assert.equal(echo.extensions, "");
for (const size of [0, 125, 126, 65535, 65536, 1 << 20]) {
  const message = randomBytes(size);
  echo.send(message);
  assert.deepEqual(await echo.read(), message);
}

const pong = once(echo, "pong");
echo.send(Buffer.from([0x63, 0xc3]), { binary: false, fin: false });
echo.ping("between");
echo.send(Buffer.from([0xa9]), { fin: true });
assert.deepEqual([String((await pong)[0]), await echo.read()], ["between", "cé"]);

echo.send(Buffer.from([0xff]), { binary: false, fin: false });
assert.equal((await once(echo, "close"))[0], 1007);

const [ann, bob, json] = await Promise.all(["/rooms/a", "/rooms/a", "/ws"].map(open));
assert.equal(JSON.parse(await json.read()).type, "hello");
for (let number = 0; number < 1000; number++) ann.send(String(number));
for (let number = 0; number < 1000; number++) assert.equal(await bob.read(), String(number));
json.send(JSON.stringify({ type: "publish", room: "a", base64: "/w==" }));
assert.deepEqual(await ann.read(), Buffer.from([0xff]));

for (const socket of [ann, bob, json]) {
  socket.close(1000, "thanks");
  assert.equal((await once(socket, "close"))[0], 1000);
}
console.log("done");

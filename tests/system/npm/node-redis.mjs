import assert from "node:assert/strict";
import { createClient } from "redis";

const url = `redis://127.0.0.1:${process.argv[2]}`;

for (const options of [{}, { RESP: 2 }, { RESP: 3 }]) {
  const publisher = await createClient({ url, ...options }).connect();
  const subscriber = await publisher.duplicate().connect();
  const heard = [];
  const hear = (how) => (message, channel) => heard.push(`${how} ${channel} ${message}`);

  await subscriber.subscribe("news", hear("channel"));
  await subscriber.pSubscribe("n*", hear("pattern"));
  await subscriber.sSubscribe("news", hear("shard"));
  assert.equal(await publisher.publish("news", "one"), 2);
  assert.equal(await publisher.sPublish("news", "two"), 1);
  await Promise.all([subscriber.unsubscribe(), subscriber.pUnsubscribe(), subscriber.sUnsubscribe()]);
  assert.deepEqual(heard, ["channel news one", "pattern news one", "shard news two"]);

  assert.equal(await publisher.set("price", "7"), "OK");
  assert.equal(await publisher.get("price"), "7");
  assert.equal(await publisher.get("nothing"), null);
  await Promise.all([publisher.close(), subscriber.close()]);
}
console.log("done");

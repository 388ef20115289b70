import assert from "node:assert/strict";
import { once } from "node:events";
import Redis from "ioredis";

const port = Number(process.argv[2]);
const publisher = new Redis(port);
const subscriber = new Redis(port);

assert.equal(await subscriber.subscribe("news"), 1);
assert.equal(await subscriber.psubscribe("n*"), 2);
const heard = Promise.all([once(subscriber, "message"), once(subscriber, "pmessage")]);
assert.equal(await publisher.publish("news", "héllo"), 2);
assert.deepEqual(await heard, [["news", "héllo"], ["n*", "news", "héllo"]]);

const replies = await publisher.pipeline().set("price", 7, "EX", 60).get("price").del("price").exec();
assert.deepEqual(replies, [[null, "OK"], [null, "7"], [null, 1]]);

// It must connect again and renew its subscriptions by itself.
subscriber.disconnect(true);
await once(subscriber, "ready");
await subscriber.ping();
const again = once(subscriber, "message");
await publisher.publish("news", "again");
assert.deepEqual(await again, ["news", "again"]);

await Promise.all([publisher.quit(), subscriber.quit()]);
console.log("done");

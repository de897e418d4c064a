const assert = require("node:assert");
const { setTimeout: sleep } = require("node:timers/promises");
const { Client } = require("pg");

async function main() {
  const url = `postgresql://app@127.0.0.1:${process.argv[2]}/postgres`;
  const [listener, publisher] = [new Client(url), new Client(url)];
  await Promise.all([listener.connect(), publisher.connect()]);
  let [sent, received] = [0, 0];
  listener.on("notification", ({ payload }) => assert.equal(Number(payload), received++));
  await listener.query("LISTEN bench");
  const start = performance.now();
  const elapsed = () => (performance.now() - start) / 1000;
  while (elapsed() < Number(process.argv[3])) {
    await publisher.query("SELECT pg_notify($1, $2)", ["bench", String(sent++).padStart(64, "0")]);
  }
  while (received < sent) await sleep(1);
  console.log(sent / elapsed());
  await Promise.all([listener.end(), publisher.end()]);
}

main();

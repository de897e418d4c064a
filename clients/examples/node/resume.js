// Prints each notification on the channel `orders`, and misses none while it reconnects.
const { setTimeout: sleep } = require('node:timers/promises');
const { Client } = require('pg');

const HISTORY_IS_GONE = 'NF001';
let position = null;

function handle({ payload }) {
  const space = payload.indexOf(' ');
  console.log(payload.slice(space + 1));
  position = payload.slice(0, space);
}

async function follow(client) {
  const lost = new Promise((resolve) => client.on('error', resolve));
  client.on('notification', handle);
  await client.connect();
  if (position === null) {
    position = (await client.query('SELECT notifyd_position() AS now')).rows[0].now;
    // Load your state from its source here: whatever changes meanwhile comes after this position.
    console.log('starting afresh');
  }
  await client.query('SET notifyd.positions = on');
  await client.query('SELECT notifyd_listen($1, $2)', ['orders', position]);
  throw await lost;
}

async function main() {
  for (;;) {
    const client = new Client(process.env.DATABASE_URL);
    await follow(client).catch((error) => {
      if (error.code === HISTORY_IS_GONE) position = null;
      console.error(error.message);
    });
    await client.end();
    await sleep(500);
  }
}

main();

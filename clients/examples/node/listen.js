// Prints each notification on the channel `orders`.
const { Client } = require('pg');

async function main() {
  const client = new Client(process.env.DATABASE_URL);
  client.on('notification', ({ payload }) => console.log(payload));
  await client.connect();
  await client.query('LISTEN orders');
  console.log('listening');
}

main();

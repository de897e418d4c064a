// Publishes its argument on the channel `orders`.
const { Client } = require('pg');

async function main() {
  const client = new Client(process.env.DATABASE_URL);
  await client.connect();
  await client.query('SELECT pg_notify($1, $2)', ['orders', process.argv[2]]);
  await client.end();
}

main();

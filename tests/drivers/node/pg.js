const { Client, Pool } = require('pg');
const { echo, listenOn, url } = require('./echo');

const pool = new Pool({ connectionString: url });
const listener = new Client({ connectionString: url });
const through = (client) => (...values) => client.query('SELECT pg_notify($1, $2)', values);

echo({
  publish: through(pool),
  async transaction(work) {
    const client = await pool.connect();
    await client.query('BEGIN');
    await work(through(client)).finally(() => client.query('ROLLBACK').then(() => client.release()));
  },
  listen: (deliver) => listener.connect().then(() => listenOn(listener, deliver)),
  close: () => Promise.all([pool.end(), listener.end()]),
});

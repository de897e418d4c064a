const { echo, listenOn, url } = require('./echo');
const knex = require('knex')({ client: 'pg', connection: url, searchPath: ['app', 'public'] });

const through = (runner) => (...values) => runner.raw('SELECT pg_notify(?, ?)', values);

knex.client.acquireConnection().then((listener) => echo({
  publish: through(knex),
  transaction: (work) => knex.transaction((inside) => work(through(inside))),
  listen: (deliver) => listenOn(listener, deliver),
  close: () => knex.client.releaseConnection(listener).then(() => knex.destroy()),
}));

const { DataSource } = require('typeorm');
const { echo, listenOn, url } = require('./echo');

const source = new DataSource({ type: 'postgres', url });
const through = (runner) => (...values) => runner.query('SELECT pg_notify($1, $2)', values);

source.initialize().then(() => echo({
  publish: through(source),
  transaction: (work) => source.transaction((manager) => work(through(manager))),
  listen: async (deliver) => listenOn(await source.createQueryRunner().connect(), deliver),
  close: () => source.destroy(),
}));

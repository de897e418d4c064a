const pgp = require('pg-promise')();
const { echo, listenOn, url } = require('./echo');

const db = pgp(url);
const through = (task) => (...values) => task.func('pg_notify', values);

db.connect({ direct: true }).then((listener) => echo({
  publish: through(db),
  transaction: (work) => db.tx((task) => work(through(task))),
  listen: (deliver) => listenOn(listener.client, deliver),
  close: () => Promise.all([listener.done(), db.$pool.end()]),
}));

const { echo, url } = require('./echo');

import(process.argv[2]).then(({ default: postgres }) => {
  const sql = postgres(url);
  return echo({
    publish: (channel, payload) => sql.notify(channel, payload),
    transaction: (work) => sql.begin((inside) => work((c, p) => inside`select pg_notify(${c}, ${p})`)),
    listen: (deliver) => sql.listen('ping', deliver),
    close: () => sql.end(),
  });
});

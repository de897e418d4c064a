const { Sequelize } = require('sequelize');
const { echo, listenOn, url } = require('./echo');

const sequelize = new Sequelize(url, { logging: false });
const connections = sequelize.connectionManager;
const through = (transaction) => (...bind) => sequelize.query('SELECT pg_notify($1, $2)', { bind, transaction });

sequelize.authenticate().then(() => connections.getConnection()).then((listener) => echo({
  publish: through(undefined),
  sqlstate: (error) => error.original.code,
  transaction: (work) => sequelize.transaction((inside) => work(through(inside))),
  listen: (deliver) => listenOn(listener, deliver),
  close() {
    connections.releaseConnection(listener);
    return sequelize.close();
  },
}));

// The script that every Node driver follows; each supplies the calls that its own manual gives.
const { EventEmitter, on } = require('node:events');

exports.url = process.env.DATABASE_URL;

// For the libraries that leave listening to node-postgres's own client.
exports.listenOn = async (client, deliver) => {
  client.on('notification', ({ payload }) => deliver(payload));
  const after = process.env.AFTER;
  await (after ? client.query('SELECT notifyd_listen($1, $2)', ['ping', after]) : client.query('LISTEN ping'));
};

// `transaction(work)` calls work with a function that publishes inside it, and rolls back if work throws.
exports.echo = async ({ publish, transaction, listen, close, sqlstate = (error) => error.code }) => {
  await publish('', 'refused').catch((error) => publish('pong', sqlstate(error)));
  const undo = new Error('undo');
  await transaction(async (publishInside) => {
    await publishInside('pong', 'rolled back');
    throw undo;
  }).catch((error) => {
    if (error !== undo) throw error;
  });

  const events = new EventEmitter();
  const payloads = on(events, 'payload');
  await listen((payload) => events.emit('payload', payload));
  await publish('pong', 'ready');
  for await (const [payload] of payloads) {
    if (payload === 'stop') break;
    await publish('pong', payload);
  }
  await close();
};

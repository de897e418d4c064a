const createSubscriber = require('pg-listen');
const { echo, url } = require('./echo');

// Its health check, every 30 s by default, is made frequent enough to happen. Payloads here are not JSON.
const plain = (payload) => payload;
const subscriber = createSubscriber({ connectionString: url }, { paranoidChecking: 20, parse: plain, serialize: plain });
subscriber.events.on('reconnect', () => {
  throw new Error('the health check failed');
});

subscriber.connect().then(() => echo({
  publish: (channel, payload) => subscriber.notify(channel, payload),
  transaction: async () => {}, // It has none.
  listen(deliver) {
    subscriber.notifications.on('ping', deliver);
    return subscriber.listenTo('ping');
  },
  close: () => subscriber.unlistenAll().then(() => subscriber.close()),
}));

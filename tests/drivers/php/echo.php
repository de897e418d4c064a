<?php
$pdo = new PDO('pgsql:');  // The address is in PGHOST and its kin.

// Each call prepares a statement through the protocol, and drops it with SQL's DEALLOCATE.
$publish = fn (string ...$values) => $pdo->prepare('SELECT pg_notify(?, ?)')->execute($values);

try {
    $publish('', 'refused');
} catch (PDOException $error) {
    $publish('pong', $error->getCode());
}
$pdo->beginTransaction();
$publish('pong', 'rolled back');
$pdo->rollBack();

if ($after = getenv('AFTER')) {
    $pdo->prepare('SELECT notifyd_listen(?, ?)')->execute(['ping', $after]);
} else {
    $pdo->exec('LISTEN ping');
}
$payload = 'ready';
while ($payload !== 'stop') {
    $publish('pong', $payload);
    do {  // It also returns false when only part of a notification has arrived.
        $notification = $pdo->pgsqlGetNotify(PDO::FETCH_ASSOC, 30000);
    } while (!$notification);
    $payload = $notification['payload'] ?? '';
}

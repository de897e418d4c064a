use strict;
use warnings;
use DBI;
use IO::Select;

# The address is in PGHOST and its kin.
my $dbh = DBI->connect('dbi:Pg:', undef, undef, { RaiseError => 1, PrintError => 0, AutoCommit => 1 });
$dbh->ping or die 'the health check failed';
my $publish = $dbh->prepare('SELECT pg_notify(?, ?)');

eval { $publish->execute('', 'refused') } or $publish->execute('pong', $dbh->state);
$dbh->begin_work;
$publish->execute('pong', 'rolled back');
$dbh->rollback;

if ($ENV{AFTER}) {
    $dbh->do('SELECT notifyd_listen(?, ?)', undef, 'ping', $ENV{AFTER});
} else {
    $dbh->do('LISTEN ping');
}
my $socket = IO::Select->new($dbh->{pg_socket});
my $payload = 'ready';
while ($payload ne 'stop') {
    $publish->execute('pong', $payload);
    my $notification;
    $socket->can_read until $notification = $dbh->pg_notifies;
    $payload = $notification->[2];
}
undef $publish;
$dbh->disconnect;

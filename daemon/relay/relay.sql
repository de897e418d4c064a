-- Prepares a PostgreSQL database for a notifyd relay with mode = "wal". It is safe to run again.
--
--     psql -d app -f relay.sql

-- Call it in place of pg_notify. The message is sent when the transaction commits.
CREATE OR REPLACE FUNCTION notifyd_notify(channel text, payload text DEFAULT '') RETURNS void
LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    IF coalesce(channel, '') = '' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'channel name cannot be empty';
    END IF;
    PERFORM pg_catalog.pg_logical_emit_message(true, 'notifyd:' || channel, coalesce(payload, ''));
END
$$;

-- pgoutput wants a publication. This one has no tables, so no row leaves the database.
DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_publication WHERE pubname = 'notifyd') THEN
        CREATE PUBLICATION notifyd;
    END IF;
END
$$;

require "pg"

connection = PG.connect(ENV.fetch("DATABASE_URL"))
connection.prepare("publish", "SELECT pg_notify($1, $2)")
publish = ->(*values) { connection.exec_prepared("publish", values) }

begin
  publish.call("", "refused")
rescue PG::Error => error
  publish.call("pong", error.result.error_field(PG::PG_DIAG_SQLSTATE))
end
connection.exec("BEGIN")
publish.call("pong", "rolled back")
connection.exec("ROLLBACK")

if ENV.key?("AFTER")
  connection.exec_params("SELECT notifyd_listen($1, $2)", ["ping", ENV["AFTER"]])
else
  connection.exec("LISTEN ping")
end
payload = "ready"
until payload == "stop"
  publish.call("pong", payload)
  connection.wait_for_notify { |_channel, _pid, text| payload = text }
end
connection.close

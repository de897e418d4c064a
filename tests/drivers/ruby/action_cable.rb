require "logger"
require "active_record"
require "action_cable"
require "action_cable/subscription_adapter/postgresql"

ActiveRecord::Base.establish_connection(ENV.fetch("DATABASE_URL"))
ActiveRecord::Base.connection.verify!
server = ActionCable::Server::Base.new(config: ActionCable::Server::Configuration.new)
server.config.cable = { adapter: "postgresql" }.with_indifferent_access
server.config.logger = Logger.new($stderr)
cable = server.pubsub

begin
  cable.broadcast("", "refused")
rescue PG::Error => error
  cable.broadcast("pong", error.result.error_field(PG::PG_DIAG_SQLSTATE))
end
ActiveRecord::Base.transaction do
  ActiveRecord::Base.connection.execute("NOTIFY pong, 'rolled back'")
  raise ActiveRecord::Rollback
end

payloads = Queue.new
cable.subscribe("ping", ->(payload) { payloads << payload }, -> { payloads << "ready" })
until (payload = payloads.pop) == "stop"
  cable.broadcast("pong", payload)
end
cable.shutdown

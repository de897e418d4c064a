import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;

public class Echo {
    static final HikariDataSource pool = new HikariDataSource();

    static void run(Connection connection, String sql, String... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setString(i + 1, values[i]);
            }
            statement.execute();
        }
    }

    static void publish(String channel, String payload) throws SQLException {
        try (Connection connection = pool.getConnection()) {
            run(connection, "SELECT pg_notify(?, ?)", channel, payload);
        }
    }

    static void serve(PGConnection listener) throws SQLException {
        while (true) {
            for (PGNotification notification : listener.getNotifications(0)) {
                if (notification.getParameter().equals("stop")) {
                    return;
                }
                publish("pong", notification.getParameter());
            }
        }
    }

    public static void main(String[] arguments) throws SQLException {
        pool.setJdbcUrl(System.getenv("JDBC_URL"));
        try {
            publish("", "refused");
        } catch (SQLException error) {
            publish("pong", error.getSQLState());
        }
        try (Connection connection = pool.getConnection()) {
            if (!connection.isValid(30)) {
                throw new SQLException("the health check failed");
            }
            connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
            connection.setAutoCommit(false);
            connection.releaseSavepoint(connection.setSavepoint());
            run(connection, "SELECT pg_notify(?, ?)", "pong", "rolled back");
            connection.rollback();
        }
        try (Connection listener = pool.getConnection()) {
            String after = System.getenv("AFTER");
            if (after == null) {
                run(listener, "LISTEN ping");
            } else {
                run(listener, "SELECT notifyd_listen(?, ?)", "ping", after);
            }
            publish("pong", "ready");
            serve(listener.unwrap(PGConnection.class));
        }
        pool.close();
    }
}

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;

/** Prints each notification on the channel {@code orders}. */
public class Listen {
    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(System.getenv("JDBC_URL"))) {
            connection.createStatement().execute("LISTEN orders");
            System.out.println("listening");
            while (true) {
                for (PGNotification notification : connection.unwrap(PGConnection.class).getNotifications(0)) {
                    System.out.println(notification.getParameter());
                }
            }
        }
    }
}

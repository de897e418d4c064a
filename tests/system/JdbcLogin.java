import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.sql.DriverManager;
import java.sql.SQLException;

/** Takes a URL, then URL-encoded user=password pairs. Prints the user or the SQLSTATE for each. */
public class JdbcLogin {
    public static void main(String[] arguments) {
        for (int i = 1; i < arguments.length; i++) {
            String[] pair = URLDecoder.decode(arguments[i], StandardCharsets.UTF_8).split("=", 2);
            try (var connection = DriverManager.getConnection(arguments[0], pair[0], pair[1]);
                 var rows = connection.createStatement().executeQuery("SELECT current_user")) {
                rows.next();
                System.out.println(rows.getString(1));
            } catch (SQLException error) {
                System.out.println(error.getSQLState());
            }
        }
    }
}

import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.concurrent.FutureTask;
import org.postgresql.PGConnection;

public class WithJdbc {
    static long receive(PGConnection listener) throws SQLException {
        for (long expected = 0;;) {
            for (var notification : listener.getNotifications(0)) {
                if (notification.getParameter().equals("end")) {
                    return expected;
                }
                if (Long.parseLong(notification.getParameter()) != expected++) {
                    throw new IllegalStateException("out of order");
                }
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        String url = "jdbc:postgresql://127.0.0.1:" + arguments[0] + "/postgres?user=app";
        try (var listener = DriverManager.getConnection(url); var publisher = DriverManager.getConnection(url)) {
            listener.createStatement().execute("LISTEN bench");
            var received = new FutureTask<>(() -> receive(listener.unwrap(PGConnection.class)));
            new Thread(received).start();
            var notify = publisher.prepareStatement("SELECT pg_notify('bench', ?)");
            double duration = Double.parseDouble(arguments[1]) * 1e9;
            long sent = 0;
            long start = System.nanoTime();
            while (System.nanoTime() - start < duration) {
                String number = Long.toString(sent++);
                notify.setString(1, "0".repeat(64 - number.length()) + number);
                notify.execute();
            }
            publisher.createStatement().execute("NOTIFY bench, 'end'");
            if (received.get() != sent) {
                throw new IllegalStateException("some are missing");
            }
            System.out.println(sent * 1e9 / (System.nanoTime() - start));
        }
    }
}

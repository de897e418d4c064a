use futures_util::future::poll_fn;
use std::{env, error::Error};
use tokio_postgres::{connect, AsyncMessage, NoTls};

async fn echo() -> Result<(), Box<dyn Error>> {
    let url = env::var("DATABASE_URL")?;
    let (mut client, mut connection) = connect(&url, NoTls).await?;
    let (sender, mut payloads) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
            if let AsyncMessage::Notification(notification) = message.unwrap() {
                sender.send(notification.payload().to_owned()).unwrap();
            }
        }
    });

    let notify = client.prepare("SELECT pg_notify($1, $2)").await?;
    let refusal = client.execute(&notify, &[&"", &"refused"]).await.unwrap_err();
    client.execute(&notify, &[&"pong", &refusal.code().unwrap().code()]).await?;
    let transaction = client.transaction().await?;
    transaction.query("SELECT pg_notify('pong', $1)", &[&"rolled back"]).await?;
    transaction.rollback().await?;

    match env::var("AFTER") {
        Ok(after) => client.execute("SELECT notifyd_listen($1, $2)", &[&"ping", &after]).await?,
        Err(_) => client.execute("LISTEN ping", &[]).await?,
    };
    let mut payload = "ready".to_owned();
    while payload != "stop" {
        client.execute(&notify, &[&"pong", &payload]).await?;
        payload = payloads.recv().await.ok_or("the connection ended")?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(echo())
}

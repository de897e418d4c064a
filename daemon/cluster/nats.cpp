#include "daemon/cluster/nats.hpp"

#include "libcore/base/text.hpp"

#include <fmt/format.h>
#include <nats/nats.h>

namespace notifyd::cluster {
namespace {

constexpr int io_buffer_bytes = 256 << 10;

std::string_view view_of(const char* text) {
    return text != nullptr ? text : "";
}

/// libnats's detailed texts may quote the URL, so they are used only where they are known not to.
void check(natsStatus status, std::string_view action) {
    if (status == NATS_OK) {
        return;
    }
    std::string text = fmt::format("cannot {}: {}", action, natsStatus_GetText(status));
    if (status == NATS_TIMEOUT) {
        throw NatsTimeout{text};
    }
    if (status == NATS_SSL_ERROR) {
        text += ": " + printable(view_of(nats_GetLastError(nullptr)));
    }
    throw NatsFailure{text};
}

void set_security(natsOptions* options, const config::Cluster& settings, std::string_view url) {
    if (url.starts_with("tls://") || !settings.tls_ca.empty() || !settings.tls_certificate.empty()) {
        check(natsOptions_SetSecure(options, true), "set up TLS");
    }
    if (!settings.tls_ca.empty()) {
        check(natsOptions_LoadCATrustedCertificates(options, settings.tls_ca.c_str()), "load tls_ca");
    }
    if (!settings.tls_certificate.empty()) {
        check(natsOptions_LoadCertificatesChain(options, settings.tls_certificate.c_str(),
                                                settings.tls_key.c_str()),
              "load tls_certificate and tls_key");
    }
    if (!settings.credentials.empty()) {
        check(natsOptions_SetUserCredentialsFromFiles(options, settings.credentials.c_str(), nullptr),
              "use the credentials file");
    }
}

/// libnats calls these two on one thread, and on_closed last, which therefore frees their closure.
void on_error(natsConnection*, natsSubscription*, natsStatus status, void* closure) {
    (*static_cast<NatsClient::OnFailure*>(closure))(
        fmt::format("NATS reported: {}", natsStatus_GetText(status)));
}

void on_closed(natsConnection*, void* closure) {
    const std::unique_ptr<NatsClient::OnFailure> on_failure{static_cast<NatsClient::OnFailure*>(closure)};
    (*on_failure)("the connection was closed");
}

} // namespace

NatsMessage::NatsMessage(natsMsg* message) : message_{message, natsMsg_Destroy} {}

std::string_view NatsMessage::subject() const {
    return view_of(natsMsg_GetSubject(message_.get()));
}

std::string_view NatsMessage::reply() const {
    return view_of(natsMsg_GetReply(message_.get()));
}

std::string_view NatsMessage::data() const {
    return {natsMsg_GetData(message_.get()), static_cast<std::size_t>(natsMsg_GetDataLength(message_.get()))};
}

std::string_view NatsMessage::header(const char* name) const {
    const char* value = nullptr;
    natsMsgHeader_Get(message_.get(), name, &value);
    return view_of(value);
}

NatsClient::NatsClient(const config::Cluster& settings, const std::string& url, OnFailure on_failure) {
    natsOptions* options = nullptr;
    check(natsOptions_Create(&options), "start libnats");
    const std::unique_ptr<natsOptions, void (*)(natsOptions*)> owner{options, natsOptions_Destroy};
    auto closure = std::make_unique<OnFailure>(std::move(on_failure));
    for (const natsStatus status :
         {natsOptions_SetURL(options, url.c_str()), natsOptions_SetName(options, "notifyd"),
          natsOptions_SetAllowReconnect(options, false), natsOptions_SetTimeout(options, timeout_ms),
          natsOptions_SetWriteDeadline(options, timeout_ms),
          natsOptions_SetIOBufSize(options, io_buffer_bytes),
          natsOptions_SetSendAsap(options, true), // Or a thread would write a millisecond later.
          natsOptions_SetErrorHandler(options, on_error, closure.get()),
          natsOptions_SetClosedCB(options, on_closed, closure.get())}) {
        check(status, "set libnats's options");
    }
    set_security(options, settings, url);
    check(natsConnection_Connect(&connection_, options), "connect");
    std::ignore = closure.release();
}

NatsClient::~NatsClient() {
    natsConnection_Close(connection_);
    subscriptions_.clear();
    natsConnection_Destroy(connection_);
}

std::size_t NatsClient::max_message_bytes() const {
    return static_cast<std::size_t>(natsConnection_GetMaxPayload(connection_));
}

std::string NatsClient::new_inbox() {
    natsInbox* inbox = nullptr;
    check(natsInbox_Create(&inbox), "make an inbox");
    return std::unique_ptr<natsInbox, void (*)(natsInbox*)>{inbox, natsInbox_Destroy}.get();
}

void NatsClient::subscribe(const std::string& subject, OnMessage on_message) {
    const auto deliver = [](natsConnection*, natsSubscription*, natsMsg* message, void* closure) {
        (*static_cast<OnMessage*>(closure))(NatsMessage{message});
    };
    const auto forget = [](void* closure) { delete static_cast<OnMessage*>(closure); };
    // If either call fails, the closure is left behind: a delivery may be using it.
    auto* const closure = new OnMessage{std::move(on_message)};
    natsSubscription* subscription = nullptr;
    check(natsConnection_Subscribe(&subscription, connection_, subject.c_str(), deliver, closure),
          "subscribe");
    subscriptions_.emplace_back(subscription, natsSubscription_Destroy);
    check(natsSubscription_SetOnCompleteCB(subscription, forget, closure), "subscribe");
}

void NatsClient::publish(const std::string& subject, const std::string& reply, std::string_view data) {
    const auto bytes = static_cast<int>(data.size());
    check(reply.empty() ? natsConnection_Publish(connection_, subject.c_str(), data.data(), bytes)
                        : natsConnection_PublishRequest(connection_, subject.c_str(), reply.c_str(),
                                                        data.data(), bytes),
          "publish");
}

NatsMessage NatsClient::request(const std::string& subject, std::string_view data, std::int64_t wait_ms) {
    natsMsg* answer = nullptr;
    check(natsConnection_Request(&answer, connection_, subject.c_str(), data.data(),
                                 static_cast<int>(data.size()), wait_ms),
          fmt::format("get JetStream's answer on {}", subject));
    return NatsMessage{answer};
}

} // namespace notifyd::cluster

#pragma once

namespace notifyd::ctl {

/// Prints the verifier of a password that is typed twice, or is the only line of standard input.
void hash_password();

} // namespace notifyd::ctl

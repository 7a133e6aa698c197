// Digests, signatures, randomness and their usual encodings. Bytes are held in strings.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace holdfast {

/// Raw bytes; `to_hex` makes them printable.
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
bool verify_ed25519(std::string_view public_key, std::string_view message, std::string_view signature);

/// Takes the same time wherever the two differ.
bool same_secret(std::string_view left, std::string_view right);

std::string random_bytes(std::size_t count);
std::string random_uuid();

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
/// Reads the standard and the URL alphabet, padded or not, and passes over line breaks.
std::optional<std::string> from_base64(std::string_view text);

} // namespace holdfast

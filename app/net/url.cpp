#include "app/net/url.hpp"

#include <curl/curl.h>

#include <memory>

namespace holdfast {

namespace {

std::string taken(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner{text, &curl_free};
  return text ? text : "";
}

} // namespace

std::optional<url_parts> parse_url(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> handle{curl_url(), &curl_url_cleanup};
  if (curl_url_set(handle.get(), CURLUPART_URL, url.c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK)
    return std::nullopt;
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(handle.get(), which, &text, 0);
    return taken(text);
  };
  url_parts parts{
      part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT), {}, part(CURLUPART_PATH)};
  parts.authority = parts.port.empty() ? parts.host : parts.host + ':' + parts.port;
  if (parts.port.empty()) parts.port = parts.scheme == "https" || parts.scheme == "wss" ? "443" : "80";
  if (parts.host.starts_with('[')) parts.host = parts.host.substr(1, parts.host.size() - 2);
  if (const auto query = part(CURLUPART_QUERY); !query.empty()) parts.target += '?' + query;
  return parts;
}

std::string percent_encoded(std::string_view text) {
  return text.empty() ? "" : taken(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

} // namespace holdfast

#include "app/mcp/oauth/urls.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <memory>
#include <ranges>

#include "app/net/url.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

std::string decode_form_component(std::string_view encoded) {
  std::string text{encoded};
  std::ranges::replace(text, '+', ' ');
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> decoded{
      curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size), &curl_free};
  return decoded ? std::string(decoded.get(), size) : std::string{};
}

} // namespace

bool is_https_url(const std::string& url) {
  const auto parts = parse_url(url);
  return parts && parts->scheme == "https";
}

bool is_loopback_url(const std::string& url) {
  const auto parts = parse_url(url);
  return parts && (parts->scheme == "http" || parts->scheme == "https") &&
         (parts->host == "localhost" || parts->host == "127.0.0.1" || parts->host == "::1");
}

std::string get_url_origin(const std::string& url) {
  const auto parts = parse_url(url);
  if (!parts) return {};
  auto origin = lowercase(parts->scheme + "://" + parts->authority);
  const std::string_view default_port = parts->scheme == "https" ? ":443" : ":80";
  if (origin.ends_with(default_port)) origin.resize(origin.size() - default_port.size());
  return origin;
}

std::string get_url_path(const std::string& url) {
  const auto target = parse_url(url).value_or(url_parts{}).target;
  auto path = target.substr(0, target.find('?'));
  if (path.ends_with('/')) path.pop_back();
  return path;
}

std::string encode_form(const form_fields& fields) {
  std::string form;
  for (const auto& [name, value] : fields) {
    if (value.empty()) continue;
    if (!form.empty()) form += '&';
    form.append(percent_encoded(name)).append("=").append(percent_encoded(value));
  }
  return form;
}

form_fields parse_url_query(std::string_view url) {
  url = url.substr(0, url.find('#'));
  if (!url.contains('?')) return {};
  form_fields fields;
  for (const auto range : url.substr(url.find('?') + 1) | std::views::split('&')) {
    const std::string_view field{range};
    const auto name = field.substr(0, field.find('='));
    fields.emplace(decode_form_component(name),
                   decode_form_component(field.substr(std::min(field.size(), name.size() + 1))));
  }
  return fields;
}

} // namespace holdfast

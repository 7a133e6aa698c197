#include "config/loader.hpp"
#include "config/resolve.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t min_secret_bytes = 16;

std::string token_from_file(const std::filesystem::path& file, const std::string& key) {
  const auto text = read_config_file(file);
  if (!text) throw config_fault{key, "names a file that cannot be used: " + text.error().message};
  const auto token = trim(without_byte_order_mark(*text));
  if (token.empty() || !std::ranges::all_of(token, [](unsigned char c) { return c > ' ' && c < 0x7f; }))
    throw config_fault{key, "must name a file that holds the token and nothing else, saved as UTF-8"};
  return std::string{token};
}

/// A name in place of an id would match nothing, and so its restrictions would quietly not apply.
void require_ids(const std::map<std::string, group_settings>& groups, const std::string& path,
                 std::string_view letters) {
  for (const auto& [id, group] : groups) {
    const auto key = fmt::format("{}.{}", path, id);
    if (id != "*" && id.find_first_not_of(letters) != std::string::npos)
      throw config_fault{key, "must be an id or \"*\"; names are not looked up"};
    require_ids(group.channels, key + ".channels", letters);
    require_ids(group.topics, key + ".topics", letters);
  }
}

} // namespace

std::optional<std::string> missing_channel_key(std::string_view name, const channel_settings& channel) {
  std::string_view key;
  if (name == "webhook")
    key = channel.secret.value.empty() ? "secret" : channel.url.value.empty() ? "url" : "";
  else if (channel.bot_token.value.empty())
    key = name == "discord" ? "token" : "botToken";
  else if (name == "slack" && channel.app_token.value.empty())
    key = "appToken";
  if (key.empty()) return std::nullopt;
  return fmt::format("channels.{}.{} is not set", name, key);
}

void resolve_channels(settings& values, const environment& variables, std::vector<std::string>& warnings) {
  const auto complete = [&](const std::string& name, std::optional<channel_settings>& channel,
                            const std::string& prefix, std::string_view id_letters) {
    if (!channel || !channel->enabled) return;
    const auto path = "channels." + name;
    const auto fall_back = [&](secret& token, std::string_view value) {
      if (!token.value.empty() || trim(value).empty()) return;
      token.value = trim(value);
      values.secrets.push_back(token.value);
    };
    if (channel->token_file) {
      channel->bot_token = {};
      fall_back(channel->bot_token, token_from_file(channel->token_file->value, path + ".tokenFile"));
    }
    fall_back(channel->bot_token, channel->token.value);
    if (!prefix.empty()) {
      fall_back(channel->bot_token, variables(prefix + "_BOT_TOKEN").value_or(""));
      fall_back(channel->app_token, variables(prefix + "_APP_TOKEN").value_or(""));
      require_ids(channel->groups, path + ".groups", id_letters);
      require_ids(channel->guilds, path + ".guilds", id_letters);
      require_ids(channel->channels, path + ".channels", id_letters);
    }
    if (const auto size = channel->secret.value.size(); size > 0 && size < min_secret_bytes)
      throw config_fault{path + ".secret", fmt::format("must have at least {} characters", min_secret_bytes)};
    if (const auto missing = missing_channel_key(name, *channel))
      warnings.push_back(*missing + ", so that channel stays down");
  };
  complete("telegram", values.channels.telegram, "TELEGRAM", "-0123456789");
  complete("discord", values.channels.discord, "DISCORD", "0123456789");
  complete("slack", values.channels.slack, "SLACK", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  complete("webhook", values.channels.webhook, "", "");
}

} // namespace holdfast

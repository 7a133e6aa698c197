#include "app/mcp/tool_memory.hpp"

#include "app/io/crypto.hpp"
#include "app/io/files.hpp"
#include "app/io/json_fields.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

std::string digest(std::string_view text) {
  return to_hex(sha256(text)).substr(0, 32);
}

/// Headers and variables are left out, so that a new token does not make it another server.
std::string identity_of(const mcp_server_settings& server) {
  return digest(json::serialize(json::array{server.command, to_json(server.args), server.url.value,
                                            server.cwd.value_or(path_setting{}).value.string()}));
}

} // namespace

tool_memory::tool_memory(blocking_pool& pool, const std::filesystem::path& folder, const std::string& name,
                         const mcp_server_settings& server)
    : pool_(pool), file_(folder / (digest(name) + ".json")), identity_(identity_of(server)) {}

std::optional<mcp_catalog> tool_memory::recall() {
  text_ = read_file(file_).value_or("");
  const auto stored = parse_json(text_).value_or(nullptr);
  if (text_at(stored, "identity") != identity_) return std::nullopt;
  return mcp_catalog{list_at(stored, "tools"), text_at(stored, "instructions"),
                     text_at(stored, "protocolVersion")};
}

void tool_memory::remember(const mcp_catalog& catalog) {
  auto text = json::serialize(json::object{{"identity", identity_},
                                           {"tools", catalog.tools},
                                           {"instructions", catalog.instructions},
                                           {"protocolVersion", catalog.protocol_version}});
  if (text == text_) return;
  text_ = std::move(text);
  if (!writing_) write();
}

/// One at a time, so that an older list cannot land last.
void tool_memory::write() {
  writing_ = true;
  pool_.run(
      [file = file_, text = text_] {
        return make_directories(file.parent_path()).and_then([&](done) {
          return write_file_atomically(file, text);
        });
      },
      [this, written = text_](const result<done>& outcome) {
        writing_ = false;
        if (!outcome) log_scope{"mcp"}.warn("a tool list was not saved: {}", outcome.error().message);
        if (written != text_) write();
      });
}

} // namespace holdfast

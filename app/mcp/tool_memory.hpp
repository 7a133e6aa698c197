// A server's last tool list, kept in a file so that a boot can offer the tools before the server is up.
#pragma once

#include <filesystem>
#include <optional>

#include "app/io/blocking_pool.hpp"
#include "config/settings/mcp.hpp"

namespace holdfast {

/// What a server reports about itself.
struct mcp_catalog {
  json::array tools;
  std::string instructions;
  /// Empty if no negotiation has succeeded.
  std::string protocol_version;
};

class tool_memory {
 public:
  tool_memory(blocking_pool& pool, const std::filesystem::path& folder, const std::string& name,
              const mcp_server_settings& server);

  /// Blocks. Empty if there is no list, or if it was another program's or address's.
  std::optional<mcp_catalog> recall();

  void remember(const mcp_catalog& catalog);

 private:
  void write();

  blocking_pool& pool_;
  std::filesystem::path file_;
  std::string identity_;
  /// What the file holds, or will.
  std::string text_;
  bool writing_{};
};

} // namespace holdfast

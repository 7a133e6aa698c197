// Where imported conversations and jobs go: through the running gateway, or else straight into the store.
#pragma once

#include "app/cli/command.hpp"
#include "messages/cron.hpp"

namespace holdfast {

struct imported_conversation {
  session_key key;
  std::optional<std::string> label;
  std::vector<entry> entries;
};
BOOST_DESCRIBE_STRUCT(imported_conversation, (), (key, label, entries))

/// Each `add` answers whether the thing was new. An `invalid` error concerns that thing alone.
class import_destination {
 public:
  virtual ~import_destination() = default;
  virtual result<bool> add(imported_conversation conversation) = 0;
  virtual result<bool> add(const add_job& job) = 0;
};

/// With no gateway running, it holds the instance lock, and starts no turn and no job.
std::unique_ptr<import_destination> open_destination(const state_paths& paths);

} // namespace holdfast

#pragma once

#include "app/providers/model_prompt.hpp"

namespace holdfast {

/// The tools that `profile` allows, with schemas that it accepts.
encoded_tools encode_tools(std::span<const tool_spec> tools, const learned_profile& profile);

/// Keeps each encoding for as long as its list exists.
class tool_encoding_cache {
 public:
  /// Logs each warning once.
  std::shared_ptr<const encoded_tools> get_encoding(const tool_list& tools, const learned_profile& profile);

 private:
  /// All of a profile that `encode_tools` reads.
  using profile_key = std::tuple<model_api, bool, int, bool, bool, bool, std::set<std::string>>;

  struct cache_item {
    std::weak_ptr<const std::vector<tool_spec>> tools;
    profile_key key;
    std::shared_ptr<const encoded_tools> encoding;
  };

  std::vector<cache_item> items_;
  std::set<std::string> logged_warnings_;
};

} // namespace holdfast

// Puts OpenRouter's `reasoning_details` together. They must go back as the model produced them, not as
// fragments.
#pragma once

#include <vector>

#include "app/providers/json_slice.hpp"

namespace holdfast {

class reasoning_details {
 public:
  void add_fragment(json_slice fragment);
  bool is_empty() const { return items_.empty(); }
  /// A JSON list.
  std::string serialize_items() const;

 private:
  /// JSON texts by key, in the order of their arrival.
  using member_list = std::vector<std::pair<std::string, std::string>>;

  std::vector<member_list> items_;
  /// The type and index of the last item, if more text may follow it.
  std::string open_item_key_;
};

} // namespace holdfast

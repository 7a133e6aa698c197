#include "app/providers/reasoning_details.hpp"

namespace holdfast {

void reasoning_details::add_fragment(json_slice fragment) {
  if (!fragment.is_object()) return;
  const auto type = fragment["type"].word();
  const bool is_streamed_text = type == "reasoning.text" || type == "reasoning.summary";
  const auto item_key = is_streamed_text ? std::string{type}.append(fragment["index"].raw()) : "";
  if (item_key.empty() || item_key != open_item_key_) items_.emplace_back();
  // A signature comes last, and covers the text before it.
  open_item_key_ = fragment["signature"].word().empty() ? item_key : "";

  auto& members = items_.back();
  fragment.for_each_member([&](std::string_view key, json_slice value) {
    if (value.raw().empty()) return;
    const auto member = std::ranges::find(members, key, &member_list::value_type::first);
    if (member == members.end())
      members.emplace_back(key, value.raw());
    else if ((key == "text" || key == "summary") && member->second.starts_with('"'))
      member->second.insert(member->second.size() - 1, value.word());
    else if (value && value.raw() != R"("")")
      member->second = value.raw();
  });
}

std::string reasoning_details::serialize_items() const {
  std::string text = "[";
  for (const auto& members : items_) {
    append_item(text, "{");
    for (const auto& [key, value] : members) {
      append_item(text, "\"");
      text.append(key).append("\":").append(value);
    }
    text += '}';
  }
  return text + ']';
}

} // namespace holdfast

#include "app/import/transcript.hpp"

#include "app/io/json_fields.hpp"
#include "app/io/time_text.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

using branch = std::vector<const json::value*>;

bool is(const json::value* event, std::string_view type) {
  return value_at(*event, "type") == json::value(type);
}

/// From the newest event back through its parents. One whose parent is unknown follows the event before it.
branch current_branch(std::span<const json::value> events) {
  std::unordered_map<std::string, std::ptrdiff_t> places;
  for (std::ptrdiff_t place = 0; place < std::ssize(events); ++place)
    places[text_at(events[place], "id")] = place;
  places.erase("");
  branch path;
  for (auto place = std::ssize(events) - 1; place >= 0;) {
    const auto& event = events[place];
    path.push_back(&event);
    const auto* link = event.is_object()
                           ? event.get_object().if_contains(is(&event, "leaf") ? "targetId" : "parentId")
                           : nullptr;
    if (link && link->is_null()) break;
    const auto parent = link && link->is_string() ? places.find(link->get_string().c_str()) : places.end();
    place = parent != places.end() && parent->second < place ? parent->second : place - 1;
  }
  std::ranges::reverse(path);
  return path;
}

struct cut {
  const json::value* event{};
  /// The place of the first event that it keeps.
  std::ptrdiff_t keeps_from{};
};

cut last_cut(const branch& path, std::string_view type) {
  const auto found =
      std::ranges::find_if(path.rbegin(), path.rend(), [&](const auto* event) { return is(event, type); });
  if (found == path.rend()) return {};
  const auto& first_kept = value_at(**found, "firstKeptEntryId");
  const auto kept = std::find_if(path.begin(), found.base() - 1, [&](const auto* event) {
    return first_kept.is_string() && value_at(*event, "id") == first_kept;
  });
  return {*found, kept - path.begin()};
}

struct converter {
  const image_keeper& keep_image;
  std::vector<entry> entries;
  /// By OpenClaw's id. Ours are new, since ids that repeat or hold odd characters upset some providers.
  std::vector<std::pair<std::string, tool_call_block>> open_calls;
  int calls{};
  wall_time at;

  void add(speaker role, provenance source, std::vector<block> blocks) {
    if (!blocks.empty())
      entries.push_back({.role = role, .source = source, .at = at, .blocks = std::move(blocks)});
  }

  void close_calls() {
    for (const auto& [id, call] : std::exchange(open_calls, {}))
      add(speaker::tool, provenance::tool,
          {tool_result_block{call.id, call.name, "No result was recorded. This call may have taken effect.",
                             true}});
  }

  /// Thinking is left out: only the model that signed it would take it back.
  std::vector<block> blocks_of(const json::value& message, speaker role) {
    std::vector<block> blocks;
    const auto& content = value_at(message, "content");
    if (content.is_string() && content != "") blocks.emplace_back(text_block{text_at(message, "content")});
    for (const auto& part : list_at(message, "content")) {
      if (is(&part, "text") && !text_at(part, "text").empty()) {
        blocks.emplace_back(text_block{text_at(part, "text")});
      } else if (is(&part, "image")) {
        const auto image = role == speaker::user
                               ? keep_image(text_at(part, "data"), text_at(part, "mimeType"))
                               : failure({}, {});
        blocks.push_back(image ? block{*image} : text_block{"[an image that was not imported]"});
      } else if (is(&part, "toolCall") && role == speaker::assistant) {
        const auto arguments = text_at(part, "arguments");
        const tool_call_block call{fmt::format("import{:03}", ++calls), text_at(part, "name"),
                                   arguments.empty() ? "{}" : arguments};
        open_calls.emplace_back(text_at(part, "id"), call);
        blocks.emplace_back(call);
      }
    }
    return blocks;
  }

  void add_result(const json::value& message) {
    auto text = text_of(blocks_of(message, speaker::tool));
    const auto open = std::ranges::find(open_calls, text_at(message, "toolCallId"),
                                        [](const auto& call) { return call.first; });
    // A result without its call is kept for people only.
    if (open == open_calls.end())
      return add(speaker::system, provenance::command, {text_block{std::move(text)}});
    add(speaker::tool, provenance::tool,
        {tool_result_block{open->second.id, open->second.name, std::move(text),
                           flag_at(message, "isError")}});
    open_calls.erase(open);
  }

  void add_message(const json::value& message) {
    const auto role = text_at(message, "role");
    if (role == "toolResult") return add_result(message);
    if (text_at(message, "model") == "delivery-mirror")
      return add(speaker::assistant, provenance::mirror, blocks_of(message, speaker::system));
    if (role != "user" && role != "assistant") return;
    close_calls();
    if (role == "user") return add(speaker::user, provenance::input, blocks_of(message, speaker::user));
    const auto before = entries.size();
    add(speaker::assistant, provenance::model, blocks_of(message, speaker::assistant));
    if (entries.size() > before && !text_at(message, "model").empty())
      entries.back().model = text_at(message, "provider") + '/' + text_at(message, "model");
  }

  void add_aside(provenance source, std::string text) {
    if (text.empty()) return;
    close_calls();
    add(speaker::system, source, {text_block{std::move(text)}});
  }
};

} // namespace

json::value parse_event(std::string_view text) {
  if (auto parsed = parse_json(text)) return std::move(*parsed);
  std::string mended;
  const auto is_half = [&](std::size_t at, std::string_view thirds) {
    const auto escape = lowercase(text.substr(std::min(at, text.size()), 4));
    return escape.size() == 4 && escape.starts_with("\\ud") && thirds.contains(escape.back());
  };
  for (std::size_t at = 0, length = 0; at < text.size(); at += length) {
    const bool half = text[at] == '\\' && is_half(at, "89abcdef");
    length = half ? (is_half(at, "89ab") && is_half(at + 6, "cdef") ? 12 : 6) : text[at] == '\\' ? 2 : 1;
    if (length != 6) mended += text.substr(at, length);
  }
  return parse_json(valid_utf8(mended)).value_or(nullptr);
}

converted_transcript convert_transcript(std::span<const json::value> events, const image_keeper& keep_image) {
  auto path = current_branch(events);
  const auto reset = path.begin() + last_cut(path, "reset").keeps_from;
  const auto before_reset =
      std::count_if(path.begin(), reset, [](const auto* event) { return is(event, "message"); });
  path.erase(path.begin(), reset);
  const auto compaction = last_cut(path, "compaction");

  converter convert{keep_image};
  for (std::ptrdiff_t place = 0; place < std::ssize(path); ++place) {
    const auto& event = *path[place];
    convert.at = parse_iso_time(text_at(event, "timestamp")).value_or(convert.at);
    if (compaction.event && place == compaction.keeps_from)
      convert.add_aside(provenance::summary, text_at(*compaction.event, "summary"));
    if (is(&event, "message")) convert.add_message(value_at(event, "message"));
    if (is(&event, "branch_summary")) convert.add_aside(provenance::announcement, text_at(event, "summary"));
    if (is(&event, "custom_message") && flag_at(event, "display"))
      convert.add_aside(provenance::announcement, text_of(convert.blocks_of(event, speaker::system)));
  }
  convert.close_calls();
  return {std::move(convert.entries), static_cast<int>(std::ranges::count_if(events, &json::value::is_null)),
          static_cast<int>(before_reset)};
}

} // namespace holdfast

#include "app/tools/files/file_tools.hpp"

#include "actors/tools/arguments.hpp"
#include "app/tools/files/file_changes.hpp"
#include "app/tools/files/reading.hpp"
#include "app/workspace/system_prompt.hpp"
#include "config/settings.hpp"
#include "messages/session_key.hpp"

namespace holdfast {

namespace {

using file_work = void (*)(const file_limits&, const tool_call&);

void read(const file_limits& limits, const tool_call& call) {
  call(read_lines(limits, call.arguments()));
}

void list(const file_limits& limits, const tool_call& call) {
  call(list_folder(limits, call.arguments()));
}

void prepare(const file_limits& limits, const tool_call& call) {
  auto evidence = evidence_for_change(limits, call.row());
  if (!evidence) return call.fail(std::move(evidence.error().message));
  call.prepared(std::move(*evidence));
}

void change_file(const file_limits& limits, const tool_call& call) {
  call(make_change(limits, call.row()));
}

void settle(const file_limits& limits, const tool_call& call) {
  const auto path = text_argument(call.arguments(), "path");
  switch (progress_of_change(limits, call.row())) {
    case change_progress::not_made:
      return change_file(limits, call);
    case change_progress::made:
      return call.succeed(fmt::format("{} has the new content.", path));
    case change_progress::unknown:
      return call.unknown(
          fmt::format("{} is neither as it was before the change nor as it would be after", path));
  }
}

} // namespace

std::vector<tool> file_tools(blocking_pool& pool, const latest<settings>& config) {
  const auto on_pool = [&](file_work work) -> tool::action {
    return [&pool, &config, work](const tool_call& call) {
      const auto current = config.get();
      const auto* agent = current->agent(agent_of(call.row().session));
      if (!agent) throw std::runtime_error("its agent is no longer configured");
      pool.run(
          [work, call, limits = file_limits{agent->workspace, current->paths, may_use_memory(call.claim())}] {
            work(limits, call);
          },
          [](const auto&) {});
    };
  };
  const auto reader = [&](const char* name, const char* description, std::string_view schema,
                          file_work work) {
    return tool{.spec = tool_spec{name, description, tool_schema(schema), effect_class::replay_safe},
                .run = on_pool(work)};
  };
  const auto writer = [&](const char* name, const char* description, std::string_view schema) {
    return tool{.spec = tool_spec{.name = name,
                                  .description = description,
                                  .parameters = tool_schema(schema),
                                  .effect = effect_class::checkable,
                                  .prepares = true,
                                  .ordered = true},
                .run = on_pool(change_file),
                .prepare = on_pool(prepare),
                .settle = on_pool(settle)};
  };
  return {
      reader("read",
             "Read a text file in the workspace. offset (from 1) and limit count lines. "
             "skipBytes continues a long line: it skips that many bytes of the line at offset.",
             R"({"type":"object","required":["path"],"properties":{"path":{"type":"string","minLength":1},
               "offset":{"type":"integer","minimum":0},"limit":{"type":"integer","minimum":1},
               "skipBytes":{"type":"integer","minimum":0}}})",
             read),
      reader("ls", "List a folder in the workspace.",
             R"({"type":"object","properties":{"path":{"type":"string"}}})", list),
      writer("write", "Create or replace a file in the workspace, and any folders it needs.",
             R"({"type":"object","required":["path","content"],"properties":{
               "path":{"type":"string","minLength":1},"content":{"type":"string"}}})"),
      writer(
          "edit", "Replace text in a file. Each oldText must occur exactly once in the file as it is now.",
          R"({"type":"object","required":["path","edits"],"properties":{"path":{"type":"string","minLength":1},
               "edits":{"type":"array","minItems":1,"maxItems":200,"items":{"type":"object",
               "required":["oldText","newText"],
               "properties":{"oldText":{"type":"string"},"newText":{"type":"string"}}}}}})"),
  };
}

} // namespace holdfast

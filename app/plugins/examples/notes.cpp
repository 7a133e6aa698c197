// A tool that saves a note. The call's id names the file, so a repeat after a crash makes no second note.
#include <filesystem>
#include <fstream>

#include <messages/plugin.hpp>

using namespace holdfast;

void set_up_notes(plugin& self) {
  const std::filesystem::path folder = self.config.at("folder").as_string().c_str();
  std::filesystem::create_directories(folder);

  self.tools.push_back({
      .name = "save_note",
      .description = "Saves a note for the user.",
      .parameters = json::parse(R"({"type": "object", "required": ["text"],
                                    "properties": {"text": {"type": "string"}}})")
                        .as_object(),
      .effect = effect_class::keyed,
      .run = [folder](const tool_use& use) -> result<std::string> {
        const auto name = fmt::format("{}.txt", use.call.id);
        std::ofstream file{folder / name};
        file << std::string_view{use.call.arguments.at("text").as_string()} << std::flush;
        if (!file) return failure(error_code::invalid, "The note could not be written.");
        return "Saved as " + name;
      },
  });
}

HOLDFAST_PLUGIN(set_up_notes)

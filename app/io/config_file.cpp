#include "app/io/config_file.hpp"

#include "app/io/files.hpp"

namespace holdfast {

namespace fs = std::filesystem;

result<done> write_config_file(const state_paths& paths, std::string_view text, config_privacy privacy) {
  std::error_code missing;
  const auto existing = fs::canonical(paths.config, missing);
  if (!missing)
    return write_file_atomically(existing, text,
                                 privacy == config_privacy::owner_only
                                     ? 0600
                                     : static_cast<mode_t>(fs::status(existing).permissions()));
  return make_directories(paths.config.parent_path()).and_then([&](done) {
    return write_file_atomically(paths.config, text);
  });
}

result<loaded_settings> patch_config_file(const state_paths& paths, const json::object& patch,
                                          const environment& variables) {
  // Two patches at once must not lose one another's edits.
  static std::mutex patching;
  const std::lock_guard lock{patching};
  const auto text = read_config_file(paths.config);
  if (!text && text.error().code != error_code::not_found) return std::unexpected{text.error()};
  auto patched = patch_settings(text.value_or(""), patch, paths, variables);
  if (patched && patched->text != text.value_or(""))
    if (const auto written = write_config_file(paths, patched->text); !written)
      return std::unexpected{written.error()};
  return patched;
}

} // namespace holdfast

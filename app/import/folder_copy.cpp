#include "app/import/folder_copy.hpp"

#include <fstream>

#include "app/io/files.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

bool are_alike(const fs::directory_entry& original, const fs::path& copy) {
  if (original.symlink_status().type() != fs::symlink_status(copy).type()) return false;
  if (original.is_symlink()) return fs::read_symlink(original) == fs::read_symlink(copy);
  if (original.is_directory()) return true;
  if (original.file_size() != fs::file_size(copy)) return false;
  std::ifstream left{original.path(), std::ios::binary};
  std::ifstream right{copy, std::ios::binary};
  using bytes = std::istreambuf_iterator<char>;
  return std::equal(bytes{left}, bytes{}, bytes{right}, bytes{});
}

void copy_item(const fs::directory_entry& item, const fs::path& target, on_difference choice,
               import_report& report) {
  if (!item.is_symlink() && !item.is_directory() && !item.is_regular_file())
    return report.leave("{}, which is not a file", item.path().string());
  if (is_there(target) && !are_alike(item, target)) {
    const fs::path aside = target.string() + ".before-import";
    if (choice == on_difference::keep || is_there(aside))
      return report.leave("{}, as {} differs and was kept", item.path().string(), target.string());
    fs::rename(target, aside);
  }
  if (item.is_directory() && !item.is_symlink()) return copy_folder(item, target, choice, report);
  if (is_there(target)) return;
  const fs::path draft = target.string() + ".importing";
  fs::remove(draft);
  fs::copy(item, draft, fs::copy_options::copy_symlinks);
  fs::rename(draft, target);
  ++report.files;
}

} // namespace

void copy_folder(const fs::path& from, const fs::path& to, on_difference choice, import_report& report) {
  fs::create_directories(to);
  for (const auto& item : fs::directory_iterator{from}) {
    try {
      copy_item(item, to / item.path().filename(), choice, report);
    } catch (const fs::filesystem_error& fault) {
      report.leave("{}: {}", item.path().string(), fault.code().message());
    }
  }
}

} // namespace holdfast

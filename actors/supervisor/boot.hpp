// What a boot records before anything else, which gives it its serials.
#pragma once

#include <span>
#include <vector>

#include "messages/journal.hpp"
#include "messages/restore.hpp"

namespace holdfast {

class database;

struct boot_plan {
  boot_row boot;
  /// The latest, which may be this boot.
  restore_row restore;
  /// To be committed together with the boot's row.
  std::vector<change> alongside;
};

/// `boots` are newest first.
boot_plan plan_boot(database& db, std::span<const boot_row> boots, wall_time now);

/// For a command that writes while no gateway runs, and needs serials. It ends as the last boot did, so the
/// next one still learns of a crash.
boot_row offline_boot(boot_row planned, std::span<const boot_row> boots);

/// The first boot on a copy. Its number is one that no boot since the copy was made can have had.
restore_row restore_of(const copy_mark& mark, wall_time now);

} // namespace holdfast

// A copy of the store is older than what the world has seen. These records let the rules know of that.
#pragma once

#include "messages/record.hpp"

namespace holdfast {

/// Written into every copy as it is made. The first boot on the copy turns it into a `restore_row`.
struct copy_mark {
  static constexpr table_layout table{.name = "copy_mark"};
  wall_time copied_at;
  /// The last boot of the store that the copy replaced, if that could be read.
  boot_id replaced_boot;
};
BOOST_DESCRIBE_STRUCT(copy_mark, (), (copied_at, replaced_boot))

/// The first boot on a copy. The default stands for a store that was never restored.
struct restore_row {
  static constexpr table_layout table{.name = "restores"};
  boot_id boot;
  wall_time copied_at;
  wall_time restored_at;

  /// Whether this work came with the copy, and so may have been done since by a gateway that is forgotten.
  template <class Tag>
  bool brought(serial<Tag> work) const {
    return boot_of(work) < boot;
  }

  /// Whether that gateway may have seen what happened at this time.
  bool came_after(wall_time time) const { return boot && time <= restored_at; }
};
BOOST_DESCRIBE_STRUCT(restore_row, (), (boot, copied_at, restored_at))

} // namespace holdfast

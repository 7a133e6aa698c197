#pragma once

#include "actors/engine/services.hpp"

namespace holdfast {

/// The only writer. It commits whatever is queued as one transaction. While the disk fails it acknowledges
/// nothing, and keeps reopening the store to commit the same batch again.
journal_actor spawn_journal(caf::actor_system& system, const services& shared, store& writer,
                            scheduling mode);

} // namespace holdfast

#pragma once

#include "app/providers/model_prompt.hpp"
#include "app/workspace/attachments.hpp"

namespace holdfast {

bool has_attachments(std::span<const shared_entry> context);

/// Has an item for every attachment in the context. Past a request's limits, the oldest are left out. It
/// blocks.
loaded_attachments load_attachments(const attachment_store& store, std::span<const shared_entry> context);

} // namespace holdfast

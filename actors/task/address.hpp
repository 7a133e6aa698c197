#pragma once

#include "messages/address.hpp"

namespace holdfast {

inline address address_of(task_id id) {
  return {actor_kind::task, std::to_string(id.value)};
}

} // namespace holdfast

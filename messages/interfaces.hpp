// How a typed actor interface is made. Only the files that spawn or address an actor include this, for CAF is
// heavy.
#pragma once

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/typed_actor.hpp>

#include "messages/channel.hpp"

namespace holdfast {

/// Wraps whatever travels between actors. Letters stay in the process, so CAF need not serialize them.
template <class Content>
struct letter {
  Content content;
};

/// An actor that takes these and nothing else. Answers go to the `reply` or `sink` inside a message.
template <class... Contents>
using accepts = caf::typed_actor<caf::reacts_to<letter<Contents>>...>;

/// One chat provider, behind the courier.
using channel_actor = accepts<channel_request>;

} // namespace holdfast

template <class Content>
struct caf::allowed_unsafe_message_type<holdfast::letter<Content>> : std::true_type {};

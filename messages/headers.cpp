// Elsewhere these headers are precompiled, which hides them from warnings and from the linter.
#include "messages/events.hpp"
#include "messages/lifecycle.hpp"
#include "messages/outbound.hpp"
#include "messages/policy.hpp"

#pragma once

namespace holdfast {

struct gateway_context;

/// Adds the edge's metrics to the runtime's, and serves them all.
void serve_metrics(gateway_context& gateway);

} // namespace holdfast

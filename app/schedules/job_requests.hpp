// Each operation on jobs, written once for the `cron.*` methods and the `automations` tool.
#pragma once

#include <span>

#include "app/gateway/request_lines.hpp"
#include "app/schedules/job_wire.hpp"

namespace holdfast {

/// By job id. The feature keeps one.
struct job_lines : request_lines {
  using request_lines::request_lines;
};

struct job_request {
  gateway_context& gateway;
  /// As the method takes them.
  json::value params;
  job_author author;
  /// If not empty, a repeat under the same key changes nothing more.
  std::string key;
  /// Called once, on any thread.
  sink<result<json::value>> answer;
};

struct job_operation {
  /// The method's name after `cron.`, and the tool's action.
  std::string_view name;
  scope needs;
  /// On the Asio thread.
  void (*start)(const job_request&);
};

std::span<const job_operation> job_operations();

} // namespace holdfast

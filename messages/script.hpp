// Code Mode: what sessions ask of the host that runs scripts, and what it reports.
#pragma once

#include <string>
#include <variant>

#include "messages/tool.hpp"

namespace holdfast {

/// The script asks for a tool. Only the session decides whether it may have it.
struct script_called {
  script_id script;
  /// The script's own number for the call.
  std::int64_t ticket{};
  std::string name;
  /// JSON text.
  std::string arguments;
};

BOOST_DEFINE_ENUM_CLASS(script_status, completed, waiting, failed)

BOOST_DEFINE_ENUM_CLASS(script_fault,
                        script_error, // it threw, did not parse, or waits for what cannot come
                        timeout,      //
                        memory_limit, //
                        output_limit, //
                        call_limit,   //
                        worker_died,  //
                        interrupted,  // by a restart
                        unknown_run   //
)

/// The script has ended, or is parked until a `resume_script`.
struct script_stopped {
  script_id script;
  script_status status{};
  /// For `completed`, the value as JSON text, or nothing. For `failed`, the error.
  std::string text;
  script_fault fault{};
  /// What it printed since it last started or resumed.
  std::string output;
};

using script_report = std::variant<script_called, script_stopped>;

struct run_script {
  script_id script;
  session_key session;
  std::string code;
  /// The functions to define.
  tool_list tools;
  sink<script_report> report;
};

struct resume_script {
  script_id script;
  sink<script_report> report;
};

/// The result of a `script_called`.
struct answer_script {
  script_id script;
  std::int64_t ticket{};
  std::string text;
  bool is_error{};
};

/// No report follows. Harmless if the script has ended.
struct end_script {
  script_id script;
};

using script_request = std::variant<run_script, resume_script, answer_script, end_script>;

} // namespace holdfast

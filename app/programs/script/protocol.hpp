// Between the gateway and a script's worker: one JSON object a line, on the worker's standard input and
// output.
//
// The gateway sends {code, tools: [{name, function, description, parameters}]}, where `parameters` is JSON
// text; then {ticket, text, isError} for each call, and {} to resume a parked script.
// The worker sends {kind, ...}, with one of the kinds below.
#pragma once

#include <boost/describe.hpp>

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(worker_message,
                        call,      // {ticket, name, arguments}, where `arguments` is JSON text
                        print,     // {text}
                        idle,      // it waits for a tool, so its clock stops
                        busy,      //
                        waiting,   // it is parked, with no call open
                        completed, // {text}: the value as JSON text, or nothing
                        failed     // {text}
)

} // namespace holdfast

// JavaScriptCore's C interface, in the few terms that the worker needs. It lives as long as the process.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <JavaScriptCore/JavaScript.h>

namespace holdfast {

using js_value = JSValueRef;
using js_object = JSObjectRef;

/// What JavaScript threw. From a native function, it is thrown on in JavaScript.
struct js_exception {
  js_value value;
};

/// The collector sees values on the stack only. One that is stored elsewhere must be kept.
class js_engine {
 public:
  /// A missing argument reads as undefined.
  struct arguments {
    js_value operator[](std::size_t index) const { return index < given.size() ? given[index] : undefined; }
    std::span<const js_value> given;
    js_value undefined;
  };
  using native = std::function<js_value(const arguments&)>;

  struct deferred {
    js_object promise;
    js_object resolve;
    js_object reject;
  };

  js_engine();

  js_object global() const { return JSContextGetGlobalObject(context_); }
  js_value undefined() const { return JSValueMakeUndefined(context_); }
  js_value number(double value) const { return JSValueMakeNumber(context_, value); }
  js_value string(std::string_view text) const;
  js_value error(std::string_view message) const;
  js_value from_json(std::string_view text) const;
  js_object object() const { return JSObjectMake(context_, nullptr, nullptr); }
  /// The items must be reachable in some other way.
  js_object array(const std::vector<js_value>& items) const;
  js_object function(native body);
  deferred promise() const;

  /// Undefined if `from` is no object.
  js_value get(js_value from, std::string_view key) const;
  void set(js_object target, std::string_view key, js_value value) const;

  js_value evaluate(std::string_view source) const;
  /// Unless a script is running, this also runs the promise jobs that it leads to.
  js_value call(js_value function, std::span<const js_value> given, js_object self = nullptr) const;

  double to_number(js_value value) const { return JSValueToNumber(context_, value, nullptr); }
  /// Empty for what JSON cannot hold, such as undefined.
  std::string to_json(js_value value) const;
  /// For people: an object as JSON, and anything else, an error too, as `String` gives it.
  std::string to_text(js_value value) const;

  void keep(js_value value) const { JSValueProtect(context_, value); }
  void let_go(js_value value) const { JSValueUnprotect(context_, value); }

 private:
  JSGlobalContextRef context_;
  JSClassRef native_class_;
  js_value function_prototype_;
  js_object error_class_;
  std::deque<native> natives_;
};

} // namespace holdfast

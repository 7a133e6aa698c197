#include "app/programs/script/engine.hpp"

#include <memory>

#include <boost/locale/encoding_utf.hpp>

namespace holdfast {

namespace {

using boost::locale::conv::utf_to_utf;
using js_string = std::unique_ptr<OpaqueJSString, decltype(&JSStringRelease)>;

// Both ways go through UTF-16, because the UTF-8 functions stop at a NUL or at half a surrogate pair.

js_string to_engine(std::string_view text) {
  const auto units = utf_to_utf<JSChar>(text.data(), text.data() + text.size());
  return {JSStringCreateWithCharacters(units.data(), units.size()), JSStringRelease};
}

std::string from_engine(JSStringRef owned) {
  if (!owned) return {};
  const js_string text{owned, JSStringRelease};
  const auto* first = JSStringGetCharactersPtr(owned);
  std::vector<JSChar> units(first, first + JSStringGetLength(owned));
  // Boost would drop a lone surrogate together with the code unit after it.
  for (std::size_t index = 0; index < units.size(); ++index) {
    if ((units[index] & 0xFC00) == 0xD800 && index + 1 < units.size() &&
        (units[index + 1] & 0xFC00) == 0xDC00)
      ++index;
    else if ((units[index] & 0xF800) == 0xD800)
      units[index] = 0xFFFD;
  }
  return utf_to_utf<char>(units.data(), units.data() + units.size());
}

js_value call_native(JSContextRef context, js_object function, js_object /*self*/, std::size_t count,
                     const js_value* given, js_value* thrown) {
  const auto* undefined = JSValueMakeUndefined(context);
  try {
    return (*static_cast<js_engine::native*>(JSObjectGetPrivate(function)))({{given, count}, undefined});
  } catch (const js_exception& exception) {
    *thrown = exception.value;
    return undefined;
  }
}

JSClassRef make_native_class() {
  auto definition = kJSClassDefinitionEmpty;
  definition.className = "Function";
  definition.callAsFunction = call_native;
  return JSClassCreate(&definition);
}

template <class Step>
auto checked(const Step& step) {
  js_value thrown = nullptr;
  const auto value = step(&thrown);
  if (thrown) throw js_exception{thrown};
  return value;
}

} // namespace

js_engine::js_engine()
    : context_(JSGlobalContextCreate(nullptr)),
      native_class_(make_native_class()),
      function_prototype_(get(get(global(), "Function"), "prototype")),
      error_class_(JSValueToObject(context_, get(global(), "Error"), nullptr)) {
  keep(function_prototype_);
  keep(error_class_);
}

js_value js_engine::string(std::string_view text) const {
  return JSValueMakeString(context_, to_engine(text).get());
}

js_value js_engine::error(std::string_view message) const {
  const auto* text = string(message);
  return JSObjectMakeError(context_, 1, &text, nullptr);
}

js_value js_engine::from_json(std::string_view text) const {
  const auto* value = JSValueMakeFromJSONString(context_, to_engine(text).get());
  return value ? value : undefined();
}

js_object js_engine::array(const std::vector<js_value>& items) const {
  return checked(
      [&](js_value* thrown) { return JSObjectMakeArray(context_, items.size(), items.data(), thrown); });
}

js_object js_engine::function(native body) {
  auto* made = JSObjectMake(context_, native_class_, &natives_.emplace_back(std::move(body)));
  JSObjectSetPrototype(context_, made, function_prototype_);
  return made;
}

js_engine::deferred js_engine::promise() const {
  deferred made{};
  made.promise = checked([&](js_value* thrown) {
    return JSObjectMakeDeferredPromise(context_, &made.resolve, &made.reject, thrown);
  });
  return made;
}

js_value js_engine::get(js_value from, std::string_view key) const {
  if (!JSValueIsObject(context_, from)) return undefined();
  const auto* value =
      JSObjectGetProperty(context_, JSValueToObject(context_, from, nullptr), to_engine(key).get(), nullptr);
  return value ? value : undefined();
}

void js_engine::set(js_object target, std::string_view key, js_value value) const {
  JSObjectSetProperty(context_, target, to_engine(key).get(), value, kJSPropertyAttributeNone, nullptr);
}

js_value js_engine::evaluate(std::string_view source) const {
  return checked([&](js_value* thrown) {
    return JSEvaluateScript(context_, to_engine(source).get(), nullptr, nullptr, 1, thrown);
  });
}

js_value js_engine::call(js_value function, std::span<const js_value> given, js_object self) const {
  auto* callee = JSValueToObject(context_, function, nullptr);
  if (!callee || !JSObjectIsFunction(context_, callee)) throw js_exception{error("a function was expected")};
  return checked([&](js_value* thrown) {
    return JSObjectCallAsFunction(context_, callee, self, given.size(), given.data(), thrown);
  });
}

std::string js_engine::to_json(js_value value) const {
  return from_engine(
      checked([&](js_value* thrown) { return JSValueCreateJSONString(context_, value, 0, thrown); }));
}

std::string js_engine::to_text(js_value value) const {
  const bool plain = JSValueIsObject(context_, value) &&
                     !JSValueIsInstanceOfConstructor(context_, value, error_class_, nullptr);
  if (auto text = plain ? from_engine(JSValueCreateJSONString(context_, value, 0, nullptr)) : "";
      !text.empty())
    return text;
  return from_engine(JSValueToStringCopy(context_, value, nullptr));
}

} // namespace holdfast

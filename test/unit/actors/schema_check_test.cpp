#include "actors/tools/schema_check.hpp"

namespace holdfast {
namespace {

std::string fault_of(std::string_view schema, std::string_view arguments) {
  const auto checked = check_arguments(json::parse(schema).as_object(), json::parse(arguments));
  return checked ? "" : checked.error().message;
}

TEST(schema_check, names_what_is_wrong_with_a_value) {
  const struct {
    const char* schema;
    const char* value;
    const char* fault;
  } rows[] = {
      {R"({"type":"string"})", "1", R"(a must be of type "string")"},
      {R"({"type":"string"})", "null", R"(a must be of type "string")"},
      {R"({"type":"string","nullable":true})", "null", ""},
      {R"({"type":["string","null"]})", "null", ""},
      {R"({"type":"integer"})", "2.0", ""},
      {R"({"type":"integer"})", "2.5", R"(a must be of type "integer")"},
      {R"({"enum":[1,"x"]})", "1.0", ""},
      {R"({"enum":[1,"x"]})", R"("y")", R"(a must be one of [1,"x"])"},
      {R"({"const":true})", "false", "a must be true"},
      {R"({"minimum":1})", "0", "a must be at least 1"},
      {R"({"exclusiveMaximum":3})", "3", "a must be below 3"},
      {R"({"maxLength":2})", R"("äö")", ""},
      {R"({"maxLength":2})", R"("abc")", "a must have at most 2 characters"},
      {R"({"items":{"required":["b"]}})", R"([{"b":1},{}])", "a[1].b is required"},
      {R"({"prefixItems":[{}],"items":false})", "[1,2]", "a[1] is not allowed"},
      {R"({"items":[{"type":"string"}]})", R"(["x",2])", ""},
      {R"({"uniqueItems":true})", "[1,2,1]", "a must not repeat an item"},
      {R"({"additionalProperties":false})", R"({"b":1})", "a.b is not allowed"},
      {R"({"additionalProperties":false,"patternProperties":{"^b":{}}})", R"({"b":1})", ""},
      {R"({"properties":{"b":{"type":"string"}}})", R"({"b":null})", ""},
      {R"({"anyOf":[{"const":1},{"const":2}]})", "3", "a must be 1, or a must be 2"},
      {R"({"oneOf":[{"pattern":"^x"},{"pattern":"^y"}]})", R"("x")", ""},
      {R"({"allOf":[{"minimum":1},{"maximum":2}]})", "3", "a must be at most 2"},
      {R"({"$ref":"#/$defs/flag"})", "1", R"(a must be of type "boolean")"},
      {R"({"$ref":"#/missing/flag"})", "1", ""},
      {R"({"required":7,"properties":[],"type":{}})", "{}", ""},
  };
  for (const auto& row : rows) {
    const auto schema =
        fmt::format(R"({{"required":["a"],"properties":{{"a":{}}},"$defs":{{"flag":{{"type":"boolean"}}}}}})",
                    row.schema);
    EXPECT_EQ(fault_of(schema, fmt::format(R"({{"a":{}}})", row.value)), row.fault) << row.schema;
  }
}

TEST(schema_check, arguments_are_an_object) {
  EXPECT_EQ(fault_of("{}", "[]"), "the arguments must be a JSON object");
}

TEST(schema_check, follows_a_recursive_schema_and_escapes_an_endless_one) {
  EXPECT_EQ(
      fault_of(R"({"properties":{"next":{"$ref":"#"},"n":{"minimum":0}}})", R"({"next":{"next":{"n":-1}}})"),
      "next.next.n must be at least 0");
  EXPECT_THAT(fault_of(R"({"anyOf":[{"$ref":"#"},{"$ref":"#"}]})", "{}"), testing::HasSubstr("too involved"));
}

} // namespace
} // namespace holdfast

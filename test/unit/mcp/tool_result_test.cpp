#include "app/mcp/tool_result.hpp"

#include <gmock/gmock.h>

namespace holdfast {
namespace {

result<attachment_block> store_fake_image(std::string_view bytes) {
  return attachment_block{.media_type = "image/gif", .size = std::ssize(bytes)};
}

TEST(mcp_tool_result, includes_structured_content_exactly_once) {
  const struct {
    std::string_view text;
    std::string_view structured_content;
    std::string_view expected;
  } cases[] = {{"Found 1 row.", R"({"rows":["ROW-7"]})", "Found 1 row.\n{\"rows\":[\"ROW-7\"]}"},
               {R"({ "b": 2, "a": 1 })", R"({"a":1,"b":2})", R"({ "b": 2, "a": 1 })"},
               {R"({"a":1})", R"({"a":2})", "{\"a\":1}\n{\"a\":2}"},
               {"hello", R"({"result":"hello"})", "hello"},
               {"3", R"({"result":3})", "3"},
               {"hello", R"({"content":"hello"})", "hello"},
               {"ROW-7", R"({"id":"ROW-7"})", "ROW-7\n{\"id\":\"ROW-7\"}"},
               {"done", R"({"result":null})", "done\n{\"result\":null}"},
               {"done", "false", "done\nfalse"},
               {"done", "null", "done"}};
  for (const auto& [text, structured_content, expected] : cases) {
    json::object call_result;
    call_result["content"].emplace_array().push_back(json::object{{"type", "text"}, {"text", text}});
    call_result["structuredContent"] = json::parse(structured_content);
    EXPECT_EQ(convert_tool_result(call_result, store_fake_image).text, expected);
  }
  EXPECT_EQ(
      convert_tool_result(json::parse(R"({"content":[],"structuredContent":{"n":1}})"), store_fake_image)
          .text,
      R"({"n":1})");
}

TEST(mcp_tool_result, attaches_valid_images_and_explains_the_others) {
  const auto converted = convert_tool_result(json::parse(R"({"isError":true,"content":[
    {"type":"image","mimeType":"image/png","data":"R0lGODlh"},
    {"type":"image","mimeType":"image/svg+xml","data":"PHN2Zy8+"},
    {"type":"image","mimeType":"image/png","data":"!"},
    {"type":"resource","resource":{"mimeType":"image/gif","blob":"R0lGODlhAA=="}},
    {"type":"audio","mimeType":"audio/wav","data":"AAAA"},
    {"type":"resource","resource":{"text":"inner"}}]})"),
                                             store_fake_image);
  EXPECT_EQ(converted.text,
            "[image 1 of type image/gif]\n"
            "[image of type image/svg+xml, not shown: its data is not PNG, JPEG, GIF or WebP]\n"
            "[image of type image/png, not shown: its data is not valid base64]\n"
            "[image 2 of type image/gif]\n[audio of type audio/wav, not shown]\ninner");
  ASSERT_EQ(converted.attachments.size(), 2U);
  EXPECT_EQ(converted.attachments[1].size, 7);
  EXPECT_TRUE(converted.is_error);
}

TEST(mcp_tool_result, limits_image_count_and_reports_storage_errors) {
  json::object call_result;
  call_result["content"] = json::array(17, json::parse(R"({"type":"image","data":"R0lGODlh"})"));
  const auto converted = convert_tool_result(call_result, store_fake_image);
  EXPECT_EQ(converted.attachments.size(), 16U);
  EXPECT_THAT(converted.text, testing::EndsWith("not shown: a result may have 16 images]"));

  const auto unstored = convert_tool_result(call_result, [](std::string_view) -> result<attachment_block> {
    return failure(error_code::unavailable, "disk full");
  });
  EXPECT_THAT(unstored.attachments, testing::IsEmpty());
  EXPECT_THAT(unstored.text, testing::HasSubstr("not shown: disk full"));
}

} // namespace
} // namespace holdfast
